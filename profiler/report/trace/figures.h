/* A trace's counts, summed by function, line or anything else that frames have in common. */
#pragma once

#include "report/tally.h"
#include "report/trace/events.h"

struct figures {
    struct site site;
    uint64_t self[EVENT_COUNT];
    uint64_t total[EVENT_COUNT]; /* with what was inlined there, and what was called from there */
    uint64_t blocks, calls;
};

struct figures_table {
    ARRAY(struct figures) rows; /* by the profile's event, greatest first */
    struct table numbers;       /* by site */
};

/* As tally_by. These have no calls, and no rows unless the profile is of a trace. */
struct figures_table figures_by(const struct profile *profile, site_finder *find_site,
                                const void *context);
struct figures_table figures_of_lines(const struct profile *profile);
struct figures_table figures_of_functions(const struct profile *profile);

/* Zeros if the site has none. */
const struct figures *figures_find(const struct figures_table *table, struct site site);

void figures_free(struct figures_table *table); /* suits CLEANUP */

/* Of all that the profile has chosen. */
struct figures figures_of_all(const struct profile *profile);

/* Whether the profile has chosen the calls. Their caller's node is then in `node_of_stack`, or is
 * 0. */
bool figures_keep_calls(const struct profile *profile, const struct call_count *calls);
