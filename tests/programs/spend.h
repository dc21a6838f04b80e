/* For programs that must spend a known amount of CPU time in a known function. */
#pragma once

#include <time.h>

/* Keeps a function as its author wrote it: not inlined, cloned or merged with its twin. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

/* Placed after a call, keeps that call from becoming a jump. */
#define STAY_ON_STACK() __asm__ volatile("" ::: "memory")

static inline double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Computes inside the caller's own frame, and returns the time that it really took. */
__attribute__((always_inline)) static inline double spend(double seconds) {
    const double begin = thread_seconds();
    for (;;) {
        for (unsigned turn = 0; turn < 50000; turn++)
            __asm__ volatile("" : "+r"(turn));
        const double taken = thread_seconds() - begin;
        if (taken >= seconds)
            return taken;
    }
}
