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
};

/* The calling thread must be the one to end it, and must live until then. */
struct error *shared_ring_create(struct shared_ring *shared, unsigned frequency);

/* Tells every agent to stop. What they have written can still be read. */
void shared_ring_end(struct shared_ring *shared);
