#include "report/views/duties.h"

#include "base/memory.h"
#include "report/layers.h"
#include "report/text.h"
#include "report/views/rows.h"

#include <stdlib.h>

enum { CAUSES_SHOWN = 3 };

/* Both kinds of collection are counted as the first. */
static const char *const duty_names[DUTY_COUNT] = {
    [DUTY_NONE] = "application",     [DUTY_ALLOCATION] = "allocation",     [DUTY_COLLECTION] = "GC",
    [DUTY_COMPILATION] = "compiler", [DUTY_HOUSEKEEPING] = "housekeeping",
};

struct cause {
    uint32_t function;
    uint64_t us;
};

struct duties {
    uint64_t us[DUTY_COUNT], total_us, caused_us;
    ARRAY(struct cause) causes; /* the heaviest first */
};

/* What holds for a stack, given all of its frames. */
struct standing {
    enum duty duty;
    uint32_t cause; /* the last of the program's own functions before any duty began */
};

static bool is_programs_own(const struct recording *recording, const struct frame *frame) {
    return !(frame->flags & (FRAME_LIBRARY | FRAME_PLUMBING)) &&
           layer_is_hosted(recording->functions.items[frame->function].layer);
}

static int compare_causes(const void *left, const void *right) {
    const struct cause *a = left, *b = right;
    if (a->us != b->us)
        return a->us > b->us ? -1 : 1;
    return (a->function > b->function) - (a->function < b->function);
}

static void list_causes(struct duties *duties, const uint64_t *us_by_function, size_t count) {
    for (uint32_t function = 1; function < count; function++) {
        if (us_by_function[function])
            array_push(&duties->causes, (struct cause){function, us_by_function[function]});
        duties->caused_us += us_by_function[function];
    }
    if (duties->causes.count)
        qsort(duties->causes.items, duties->causes.count, sizeof(struct cause), compare_causes);
}

/* Goes by the recording's stacks, since a filter may hide the frames that have a duty. Threads that
 * wait for work are not at it. */
static struct duties sum_duties(const struct profile *profile) {
    const struct recording *recording = profile->recording;
    struct duties duties = {0};
    CLEANUP(cleanup_free)
    struct standing *standings = memory_zeroed(recording->stacks.count, sizeof *standings);
    CLEANUP(cleanup_free)
    uint64_t *caused = memory_zeroed(recording->functions.count, sizeof *caused);
    for (size_t id = 1; id < recording->stacks.count; id++) {
        const struct stack *stack = &recording->stacks.items[id];
        const struct frame *frame = &recording->frames.items[stack->frame];
        struct standing standing = standings[stack->caller];
        standing.duty = frame_duty(frame->flags) ?: standing.duty;
        if (!standing.duty && is_programs_own(recording, frame))
            standing.cause = frame->function;
        standings[id] = standing;

        uint64_t us = frame->flags & FRAME_WAITING ? 0 : profile->stack_costs[id].us;
        duties.us[standing.duty == DUTY_SHARED_COLLECTION ? DUTY_COLLECTION : standing.duty] += us;
        duties.total_us += us;
        caused[standing.cause] += standing.duty == DUTY_COLLECTION ? us : 0;
    }
    list_causes(&duties, caused, recording->functions.count);
    return duties;
}

static void free_duties(struct duties *duties) {
    array_free(&duties->causes);
}

static void print_causes(const struct recording *recording, const struct duties *duties,
                         const struct screen *screen) {
    CLEANUP(cleanup_free) char *list = NULL;
    for (size_t i = 0; i < duties->causes.count && i < CAUSES_SHOWN; i++) {
        const struct cause *cause = &duties->causes.items[i];
        CLEANUP(cleanup_free) char *before = list;
        list = memory_format("%s%s%s %s", before ?: "", before ? ", " : "",
                             recording->functions.items[cause->function].name,
                             text_share(cause->us, duties->caused_us).text);
    }
    if (list)
        screen_line(screen, STYLE_PLAIN, "Collections were set off by: %s", list);
}

void duties_print(const struct profile *profile, const struct screen *screen) {
    CLEANUP(free_duties) struct duties duties = sum_duties(profile);
    if (duties.us[DUTY_NONE] == duties.total_us)
        return;
    for (enum duty duty = DUTY_NONE; duty < DUTY_COUNT; duty++)
        if (!duty || duties.us[duty])
            fprintf(screen->stream, "%s%s %s", duty ? ", " : "By duty: ", duty_names[duty],
                    text_share(duties.us[duty], duties.total_us).text);
    fputc('\n', screen->stream);
    print_causes(profile->recording, &duties, screen);
}

void duties_add_json(const struct profile *profile, json_t *report) {
    CLEANUP(free_duties) struct duties duties = sum_duties(profile);
    json_t *times = json_object(), *causes = json_array();
    for (enum duty duty = DUTY_NONE; duty < DUTY_COUNT; duty++)
        if (duty_names[duty])
            rows_json_number(times, duty_names[duty], duties.us[duty]);
    for (size_t i = 0; i < duties.causes.count; i++) {
        const struct cause *cause = &duties.causes.items[i];
        const char *name = profile->recording->functions.items[cause->function].name;
        json_array_append_new(causes, json_pack("{so sI}", "name", text_json(name), "total_us",
                                                (json_int_t)cause->us));
    }
    json_object_set_new(report, "duties_us", times);
    json_object_set_new(report, "collection_causes", causes);
}
