/* The perf events through which the kernel tells of a thread and all its descendants: their forks,
 * execs, mappings, turns on a processor, and samples. The program gets no signal and no descriptor.
 */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

struct taps;

/* NULL if the kernel refuses. */
struct taps *taps_new(uint64_t period_ns);
void taps_free(struct taps *taps); /* NULL is fine */

/* Starts at the thread's next exec, and lasts as long as it or any descendant. */
bool taps_attach(struct taps *taps, uint32_t tid);
void taps_detach(struct taps *taps, uint32_t tid);

/* How long the buffers can go unread, or UINT64_MAX. */
uint64_t taps_patience_ns(const struct taps *taps);

/* How much CPU time a thread can have used that has yet to cause a sample. */
uint64_t taps_lag_ns(const struct taps *taps);

struct tap_event {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns;
    struct cursor body; /* as in perf_event_open(2); for a sample, from the call chain on */
};

/* Hands out all that has happened so far, in order of time. */
void taps_read(struct taps *taps, void (*follow)(void *context, struct tap_event *event),
               void *context);
