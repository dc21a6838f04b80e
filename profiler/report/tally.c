#include "report/tally.h"

#include "base/memory.h"
#include "report/layers.h"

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
    const struct tree *stacks = &profile->stacks;
    tally_array tallies = {0};
    array_reserve(&tallies, 1);
    CLEANUP(table_free) struct table numbers = {0};
    CLEANUP(tree_path_free) struct tree_path path = {0};
    for (uint32_t id = 0; (id = tree_next(stacks, id));) {
        const struct node *node = &stacks->nodes.items[id];
        struct site site = {0};
        if (!find_site(profile, id, context, &site)) {
            tree_path_enter(&path, node, 0);
            continue;
        }
        uint32_t number;
        if (table_number(&numbers, &site, sizeof site, &number))
            array_push(&tallies, (struct tally){.site = site});
        struct tally *tally = &tallies.items[number];
        cost_add(&tally->self, node->self);
        if (tree_path_enter(&path, node, 1 + number))
            cost_add(&tally->total, node->total);
    }
    qsort(tallies.items, tallies.count, sizeof *tallies.items, by_self);
    return tallies;
}

void tally_sort_by_total(tally_array *tallies) {
    qsort(tallies->items, tallies->count, sizeof *tallies->items, by_total);
}

struct site tally_site_of(const struct recording *recording, uint32_t function) {
    const struct function *defined = &recording->functions.items[function];
    return (struct site){.function = function, .file = defined->file, .line = defined->line};
}

struct site tally_definition(const struct profile *profile, uint32_t node) {
    return tally_site_of(profile->recording, profile_frame(profile, node)->function);
}

struct site tally_line(const struct profile *profile, uint32_t node) {
    return tally_site_at(profile_frame(profile, node));
}

bool tally_find_function(const struct profile *profile, uint32_t node, const void *context,
                         struct site *site) {
    (void)context;
    *site = tally_definition(profile, node);
    return true;
}

bool tally_find_line(const struct profile *profile, uint32_t node, const void *context,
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
    return tally_by(profile, tally_find_function, NULL);
}

tally_array tally_lines(const struct profile *profile) {
    return tally_by(profile, tally_find_line, NULL);
}

tally_array tally_layers(const struct profile *profile) {
    return tally_by(profile, find_layer, NULL);
}

static tally_array tally_kept_lines(const struct profile *profile, enum layer layer,
                                    bool with_libraries) {
    const struct recording *recording = profile->recording;
    CLEANUP(cleanup_free) uint32_t *kept = memory_zeroed(recording->frames.count, sizeof *kept);
    for (uint32_t id = 1; id < recording->frames.count; id++) {
        const struct frame *frame = &recording->frames.items[id];
        if (frame->line && recording->functions.items[frame->function].layer == layer &&
            (with_libraries || !layer_is_library_file(recording->files.items[frame->file])))
            kept[id] = id;
    }
    struct profile narrowed = *profile;
    narrowed.stacks = tree_rekey(&profile->stacks, kept, NULL);
    tally_array lines = tally_lines(&narrowed);
    tree_free(&narrowed.stacks);
    return lines;
}

tally_array tally_layer_lines(const struct profile *profile, const struct tally *layer) {
    tally_array own = tally_kept_lines(profile, layer->site.layer, false);
    uint64_t own_us = 0;
    for (size_t i = 0; i < own.count; i++)
        own_us += own.items[i].self.us;
    if (own_us >= layer->total.us / 2)
        return own;
    array_free(&own);
    return tally_kept_lines(profile, layer->site.layer, true);
}
