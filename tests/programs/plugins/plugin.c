/* Built several times, with -DWORK=name, into plugins of one layout. */
#include "spend.h"

#include <signal.h>

#ifndef WORK
#define WORK plugin_work
#endif

static __thread char thread_data[100000];

DISTINCT static void WORK(double seconds) {
    spend(seconds);
}

void plugin_run(double seconds);
void plugin_reset_signals(void);

void plugin_run(double seconds) {
    WORK(seconds);
    thread_data[0]++;
}

void plugin_reset_signals(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
}

#ifdef SLOW_START
__attribute__((constructor)) static void plugin_start(void) {
    spend(0.1);
}
#endif
