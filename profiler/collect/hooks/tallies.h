/* Reads the agents' counts of calls out of shared memory. See wire/tally.h. */
#pragma once

#include "collect/samples.h"
#include "collect/shared_ring.h"
#include "recording/call_log.h"

/* Starts zeroed, but for the first three. */
struct tallies {
    struct shared_ring *shared;
    struct samples *samples;
    struct scope *scope;
    ARRAY(struct tally_meaning) meanings; /* by the tally's number */
    struct call_log unwritten;
    size_t harvests_unwritten;
};

/* For a RECORD_TALLY. */
void tallies_follow(struct tallies *tallies, struct live_process *process,
                    const struct record *header, struct cursor *body);

/* Writes what was counted since the last time, and gives back the tallies of ended processes.
 * Unless it is `urgent`, many rows are left to add up for longer, or they would swell the file. */
void tallies_harvest(struct tallies *tallies, bool urgent);

void tallies_free(struct tallies *tallies);
