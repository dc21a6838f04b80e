/* A recording as seen through a filter. Every view and export starts from here, which is why their
 * totals agree. */
#pragma once

#include "report/filter.h"
#include "report/tree.h"

struct profile {
    const struct recording *recording;
    struct filter filter;

    /* The chosen samples. Its keys are frame ids. A hidden frame has no node: its time is with the
     * nearest caller that has one. */
    struct tree stacks;
    struct cost total;
    struct cost incomplete; /* the part of the total whose stacks have a failure frame */
    struct cost recorded;   /* before the filter */

    bool *chosen_processes, *chosen_threads; /* by id */
    struct cost *thread_costs;               /* by id */
    uint32_t *node_of_stack;                 /* 0 if the filter leaves the stack out */
};

/* The recording and the filter's strings must outlive the profile. The caller frees the profile,
 * also on failure. A filter that names no process, thread or function cannot fail. */
struct error *profile_build(const struct recording *recording, const struct filter *filter,
                            struct profile *profile);
void profile_free(struct profile *profile); /* suits CLEANUP; a zeroed one is fine */

/* The next chosen sample, whose `stack` is a node of `stacks`. Returns false at the end. */
bool profile_next_sample(const struct profile *profile, struct sample_position *position,
                         struct sample *sample);

/* The chosen samples, summed by thread and stack. The caller frees the array. */
struct thread_stack {
    uint32_t thread, node;
    struct cost cost;
};
typedef ARRAY(struct thread_stack) thread_stack_array;
thread_stack_array profile_thread_stacks(const struct profile *profile);

/* Whether a node was inlined into its parent, and not into a frame that is hidden. */
bool profile_is_inlined(const struct profile *profile, uint32_t node);

/* The stacks with a node for each function, not each frame. The caller frees the tree. */
struct tree profile_function_tree(const struct profile *profile);

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t node) {
    return &profile->recording->frames.items[profile->stacks.nodes.items[node].key];
}

static inline const struct function *profile_function(const struct profile *profile,
                                                      uint32_t node) {
    return &profile->recording->functions.items[profile_frame(profile, node)->function];
}
