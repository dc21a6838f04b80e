/* The short answer that ends a recording. */
#pragma once

#include "base/error.h"

/* Says on stderr what went wrong, where the time went, and which command to try next. */
struct error *summary_print_file(const char *path);
