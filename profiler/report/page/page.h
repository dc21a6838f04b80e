/* The page: one HTML file that holds a profile and the scripts that show it. */
#pragma once

#include "report/profile.h"

#include <stdio.h>

/* With a profile `before`, the page shows what changed since that one. */
void page_write(const struct profile *profile, const struct profile *before, FILE *stream);
