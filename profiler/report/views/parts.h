/* The parts of a run, as a section of a view. */
#pragma once

#include "report/profile.h"
#include "report/screen.h"

#include <jansson.h>

/* Prints the `limit` parts with the most time, in order, and a blank line. Returns false
 * instead if the profile is of one part. */
bool parts_print(const struct profile *profile, size_t limit, const struct screen *screen);

json_t *parts_json(const struct profile *profile);
