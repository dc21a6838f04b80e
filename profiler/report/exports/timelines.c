#include "report/exports/timelines.h"

#include "base/memory.h"

#include <stdlib.h>

static int earliest_first(const void *left, const void *right) {
    const struct sample *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

timeline_array timelines_of(const struct profile *profile) {
    size_t thread_count = profile->recording->threads.count;
    CLEANUP(cleanup_free) size_t *index_of = memory_zeroed(thread_count, sizeof *index_of);
    timeline_array timelines = {0};
    array_reserve(&timelines, thread_count);
    for (uint32_t thread = 1; thread < thread_count; thread++) {
        size_t count = profile->thread_costs[thread].samples;
        index_of[thread] = timelines.count;
        if (count)
            timelines.items[timelines.count++] =
                (struct timeline){thread, memory_zeroed(count, sizeof(struct sample)), 0};
    }

    struct sample_position position = {0};
    for (struct sample sample; profile_next_sample(profile, &position, &sample);) {
        struct timeline *timeline = &timelines.items[index_of[sample.thread]];
        timeline->samples[timeline->count++] = sample;
    }
    for (struct timeline *each = timelines.items; each < timelines.items + timelines.count; each++)
        qsort(each->samples, each->count, sizeof *each->samples, earliest_first);
    return timelines;
}

void timelines_free(timeline_array *timelines) {
    for (size_t i = 0; i < timelines->count; i++)
        free(timelines->items[i].samples);
    array_free(timelines);
}

size_t timelines_busiest(const struct profile *profile, const timeline_array *timelines) {
    const struct cost *costs = profile->thread_costs;
    size_t busiest = 0;
    for (size_t i = 1; i < timelines->count; i++)
        if (costs[timelines->items[i].thread].us > costs[timelines->items[busiest].thread].us)
            busiest = i;
    return busiest;
}
