/* Obeys the markers of strata.h, and Callgrind's. */
#pragma once

#include "wire/plan.h"

#include <stdbool.h>

/* The argument is a part's name, or Callgrind's request. */
void markers_obey(enum marker marker, uintptr_t argument);

/* Whether this thread is recorded, given whether the run is: a thread can be toggled by itself. */
bool markers_allow(bool run_is_on);
