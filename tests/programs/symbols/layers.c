/* A program with an exported, a static and an inlined function. */
#include "../spend.h"

#include <stdlib.h>

void exported(void);

__attribute__((always_inline)) static inline void inner(void) {
    spend(0.08); /* in inner */
}

DISTINCT static void outer(void) {
    inner(); /* in outer */
}

DISTINCT void exported(void) {
    outer(); /* in exported */
    STAY_ON_STACK();
}

int main(void) {
    exported();
    return EXIT_SUCCESS;
}
