#include "report/tally.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static int by_self(const void *left, const void *right) {
    const struct tally *a = left, *b = right;
    return cost_compare(a->self, b->self)     ?:
           cost_compare(a->total, b->total) ?: memcmp(&a->site, &b->site, sizeof a->site);
}

static int by_total(const void *left, const void *right) {
    const struct tally *a = left, *b = right;
    return cost_compare(a->total, b->total) ?: by_self(left, right);
}

tally_array tally_by(const struct profile *profile, site_finder *find_site, const void *context) {
    const struct node *nodes = profile->stacks.nodes.items;
    tally_array tallies = {0};
    CLEANUP(table_free) struct table places = {0};
    CLEANUP(array_free) ARRAY(uint32_t) counted = {0}; /* for each tally, its latest total's node */
    CLEANUP(array_free) ARRAY(uint32_t) path = {0};    /* the current node's ancestors */

    for (uint32_t node = 0; (node = tree_next(&profile->stacks, node));) {
        path.count = nodes[node].depth - 1;
        array_push(&path, node);
        struct site site = {0};
        if (!find_site(profile, node, context, &site))
            continue;
        uint64_t *place = table_insert(&places, &site, sizeof site);
        if (!*place) {
            array_push(&tallies, (struct tally){.site = site});
            array_push(&counted, 0);
            *place = tallies.count;
        }
        struct tally *tally = &tallies.items[*place - 1];
        uint32_t *outer = &counted.items[*place - 1], depth = nodes[*outer].depth;
        bool is_inside_it = *outer && depth < path.count && path.items[depth - 1] == *outer;
        if (!is_inside_it) {
            cost_add(&tally->total, nodes[node].total);
            *outer = node;
        }
        cost_add(&tally->self, nodes[node].self);
    }
    if (tallies.count)
        qsort(tallies.items, tallies.count, sizeof *tallies.items, by_self);
    return tallies;
}

void tally_sort_by_total(tally_array *tallies) {
    if (tallies->count)
        qsort(tallies->items, tallies->count, sizeof *tallies->items, by_total);
}

struct site tally_definition(const struct profile *profile, uint32_t node) {
    const struct function *function = profile_function(profile, node);
    return (struct site){.function = profile_frame(profile, node)->function,
                         .file = function->file,
                         .line = function->line};
}

struct site tally_line(const struct profile *profile, uint32_t node) {
    const struct frame *frame = profile_frame(profile, node);
    return (struct site){.function = frame->function, .file = frame->file, .line = frame->line};
}

static bool find_function(const struct profile *profile, uint32_t node, const void *context,
                          struct site *site) {
    (void)context;
    *site = tally_definition(profile, node);
    return true;
}

static bool find_line(const struct profile *profile, uint32_t node, const void *context,
                      struct site *site) {
    (void)context;
    *site = tally_line(profile, node);
    return true;
}

static bool find_layer(const struct profile *profile, uint32_t node, const void *context,
                       struct site *site) {
    (void)context;
    site->layer = profile_function(profile, node)->layer;
    return true;
}

tally_array tally_functions(const struct profile *profile) {
    return tally_by(profile, find_function, NULL);
}

tally_array tally_lines(const struct profile *profile) {
    return tally_by(profile, find_line, NULL);
}

tally_array tally_layers(const struct profile *profile) {
    return tally_by(profile, find_layer, NULL);
}

tally_array tally_layer_lines(const struct profile *profile, enum layer layer) {
    const struct recording *recording = profile->recording;
    CLEANUP(cleanup_free) uint32_t *kept = memory_zeroed(recording->frames.count, sizeof *kept);
    for (uint32_t id = 1; id < recording->frames.count; id++) {
        const struct frame *frame = &recording->frames.items[id];
        if (frame->line && recording->functions.items[frame->function].layer == layer)
            kept[id] = id;
    }
    struct profile narrowed = *profile;
    narrowed.stacks = tree_rekey(&profile->stacks, kept, NULL);
    tally_array lines = tally_lines(&narrowed);
    tree_free(&narrowed.stacks);
    return lines;
}
