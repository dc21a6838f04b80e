/* The events that a trace counts, under Callgrind's names, and its counts instruction by
 * instruction. */
#pragma once

#include "recording/reader.h"

extern const char *const event_names[EVENT_COUNT];    /* D1mr */
extern const char *const event_meanings[EVENT_COUNT]; /* D1 read misses */
extern const char *const event_cache_names[3];        /* in the order of a trace's cache_shapes */

/* More of what one instruction did. */
struct event_row {
    uint32_t thread, part, stack;
    uint64_t events[EVENT_COUNT];
    uint64_t blocks; /* executions of blocks that begin with it */
};

/* The one that an instruction lies in, whatever was inlined there. */
uint32_t events_outermost_function(const struct recording *recording, uint32_t stack);

/* Zeroed, it is at the start. */
struct event_position {
    size_t row, instruction;
};

/* Returns false at the end. */
bool events_next(const struct recording *recording, struct event_position *position,
                 struct event_row *row);

static inline void events_add(uint64_t sums[EVENT_COUNT], const uint64_t more[EVENT_COUNT]) {
    for (int event = 0; event < EVENT_COUNT; event++)
        sums[event] += more[event];
}
