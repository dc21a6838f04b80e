/* Gives every thread its memory and its clocks, from its first instruction to its last. */
#pragma once

#include "agent/safe/thread.h"

/* Starts sampling the main thread, and every later one. */
void threads_start(void);

/* In the child of a fork, with signals blocked: only the calling thread is left, without clocks. */
void threads_restart_after_fork(void);

/* Stops every thread's clocks. */
void threads_stop_all(void);

/* In place of libc's. */
int threads_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                           void *(*routine)(void *), void *argument);
