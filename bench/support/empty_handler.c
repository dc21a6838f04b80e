/* Preloaded, interrupts each thread at strata's default rate, and does nothing: the least that any
 * sampler with signals can cost. */
#include "wire/task_clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PERIOD_NS = 1009000 };

static void do_nothing(int number) {
    (void)number;
}

/* The signal is one that these runtimes neither use nor block. */
__attribute__((constructor)) static void interrupt_this_thread(void) {
    int event = (int)task_clock_open(0, PERIOD_NS);
    if (signal(SIGSTKFLT, do_nothing) == SIG_ERR || fcntl(event, F_SETFD, FD_CLOEXEC) ||
        fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}) ||
        fcntl(event, F_SETSIG, SIGSTKFLT) || fcntl(event, F_SETFL, O_ASYNC) ||
        ioctl(event, PERF_EVENT_IOC_ENABLE, 0)) {
        perror("cannot start a perf event");
        exit(1);
    }
}

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *begin(void *memory) {
    struct start start = *(struct start *)memory;
    free(memory);
    interrupt_this_thread();
    return start.routine(start.argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    *start = (struct start){routine, argument};
    return create(thread, attributes, begin, start);
}
