/* Turns a sample of raw addresses into a named stack in the recording. */
#pragma once

#include "collect/processes.h"
#include "collect/runtime.h"

/* Starts zeroed, but for the first two. */
struct samples {
    struct processes *processes;
    struct runtime_states *runtimes;
    struct named_stack stack;
    ARRAY(const uint64_t *) raw_frames;
    uint64_t total_ns;
};

void samples_add(struct samples *samples, struct live_process *process, const struct record *header,
                 struct cursor *body);

/* Time whose samples found no room in the ring. Whose they were is not known, so it goes to a
 * thread of its own in the first process. */
void samples_add_lost(struct samples *samples, uint64_t weight_ns, uint64_t monotonic_ns);

void samples_free(struct samples *samples);
