/* A plugin whose functions are too quick ever to be sampled. */
#include "spend.h"

long plugin_twice(long x);

DISTINCT static long plugin_local(long x) {
    return x + 17; /* the local line */
}

long plugin_twice(long x) {
    return plugin_local(x) * plugin_local(-x);
}

__attribute__((constructor)) static void at_load(void) {
    plugin_local(0);
}
