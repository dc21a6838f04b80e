/* Where threads wait, as a section of a view. */
#pragma once

#include "report/profile.h"
#include "report/screen.h"

/* Prints the `limit` places with the most waiting and a blank line. Returns false if there are
 * none. */
bool waits_print(const struct profile *profile, size_t limit, const struct screen *screen);
