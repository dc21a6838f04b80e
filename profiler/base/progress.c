#include "base/progress.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECOND_NS = 1000000000, LOOK_US = 100000 };

static struct {
    pthread_mutex_t lock;
    const char *activity; /* or NULL */
    uint64_t since_ns, shown_seconds;
    bool has_thread;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool owns_terminal(void) {
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static void *keep_showing(void *unused) {
    for (;; usleep(LOOK_US)) {
        pthread_mutex_lock(&progress.lock);
        uint64_t seconds = (clock_ns(CLOCK_MONOTONIC) - progress.since_ns) / SECOND_NS;
        if (progress.activity && seconds > progress.shown_seconds && owns_terminal()) {
            dprintf(STDERR_FILENO, "\rstrata: %s (%lu s)\033[K", progress.activity, seconds);
            progress.shown_seconds = seconds;
        }
        pthread_mutex_unlock(&progress.lock);
    }
    return unused;
}

static void start_thread(void) {
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    progress.has_thread = pthread_create(&(pthread_t){0}, &attributes, keep_showing, NULL) == 0;
    pthread_attr_destroy(&attributes);
}

void progress_say(const char *activity) {
    pthread_mutex_lock(&progress.lock);
    if (!progress.activity)
        progress.since_ns = clock_ns(CLOCK_MONOTONIC);
    progress.activity = activity;
    if (!progress.has_thread && isatty(STDERR_FILENO))
        start_thread();
    pthread_mutex_unlock(&progress.lock);
}

void progress_hide(void) {
    pthread_mutex_lock(&progress.lock);
    if (progress.shown_seconds)
        dprintf(STDERR_FILENO, "\r\033[K");
    progress.shown_seconds = 0;
}

void progress_resume(void) {
    pthread_mutex_unlock(&progress.lock);
}

void progress_end(void) {
    progress_hide();
    progress.activity = NULL;
    progress_resume();
}
