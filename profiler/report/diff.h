/* What changed between two profiles. Functions are matched by name, which survives a rebuild. */
#pragma once

#include "report/profile.h"
#include "report/screen.h"

#include <jansson.h>

struct change {
    struct cost before, after;
};

struct function_change {
    const char *name;
    enum layer layer;
    struct change self, total;
};

struct diff {
    const struct profile *before, *after;
    struct change total;
    ARRAY(struct function_change) functions; /* the greatest change of self time first */
};

/* The profiles must outlive the diff. */
struct diff diff_of(const struct profile *before, const struct profile *after);
void diff_free(struct diff *diff); /* suits CLEANUP */

/* Whether chance alone, in where the samples fell, could explain the change. */
bool change_is_noise(struct change change);

/* Growth in percent of the time before, which is infinite if there was none. */
double change_percent(struct change change);

void diff_print(const struct diff *diff, double min_percent, const struct screen *screen);
json_t *diff_json(const struct diff *diff);
