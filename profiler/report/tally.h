/* Sums a profile by function, line, object or anything else that frames have in common. A sample
 * counts once towards a total, however often recursion puts the same site on its stack. */
#pragma once

#include "report/profile.h"

/* What is summed. The fields that play no part are 0. */
struct site {
    uint32_t function, file, line, object, layer;
};

struct tally {
    struct site site;
    struct cost self, total;
};

/* By self time and then by total, greatest first. The caller frees the array. */
typedef ARRAY(struct tally) tally_array;

/* Says which site a node of the profile belongs to, or returns false to leave it out. */
typedef bool site_finder(const struct profile *profile, uint32_t node, const void *context,
                         struct site *site);

tally_array tally_by(const struct profile *profile, site_finder *find_site, const void *context);

/* These find the sites of tally_definition and tally_line, and need no context. */
site_finder tally_find_function, tally_find_line;

/* A frame's function, with the line that it has reached. */
static inline struct site tally_site_at(const struct frame *frame) {
    return (struct site){.function = frame->function, .file = frame->file, .line = frame->line};
}

/* A function, with the line where it is defined. */
struct site tally_site_of(const struct recording *recording, uint32_t function);

/* A node's function, with the line where it is defined or with the line that it has reached. */
struct site tally_definition(const struct profile *profile, uint32_t node);
struct site tally_line(const struct profile *profile, uint32_t node);

tally_array tally_functions(const struct profile *profile);
tally_array tally_lines(const struct profile *profile);
tally_array tally_layers(const struct profile *profile);

/* The source lines of one of tally_layers. A line's self time takes in all that it calls, up to the
 * next line that is listed. A standard library's lines are left out, unless that loses most of the
 * time. */
tally_array tally_layer_lines(const struct profile *profile, const struct tally *layer);

/* Reorders by total time. */
void tally_sort_by_total(tally_array *tallies);
