/* What `record` and `trace` do once they have read their options. */
#pragma once

#include "collect/collect.h"

/* Records into `path`, or into a new file if that is NULL, and sums up. Returns the status to end
 * with, unless it ends strata by the command's signal. */
int run_command(struct collect_options *options, const char *path, bool quiet);
