/* The collector's end of the ring's life. It is System V memory, already marked for removal: an
 * agent attaches with one call and no descriptor, and nothing is left behind however strata ends.
 */
#pragma once

#include "base/error.h"
#include "wire/launch.h"
#include "wire/ring.h"

struct shared_ring {
    struct ring *ring;
    struct launch_ticket ticket;

    /* Kept here, where the program can't overwrite them. */
    struct steering *wishes;
    uint8_t *plans;
    size_t plan_bytes;
    struct tally *tallies;
    uint32_t tally_count;
    const struct trace_log *log; /* with --memory */
};

/* The calling thread must live until it has ended. So must the wishes, which
 * have their patterns, roles and `starts_paused`. */
struct error *shared_ring_create(struct shared_ring *shared, unsigned frequency,
                                 struct steering *wishes);

/* Tells every agent to stop. What they have written can still be read. */
void shared_ring_end(struct shared_ring *shared);
