/* What somebody must know before they trust a profile, or why it has nothing to show. */
#pragma once

#include "report/profile.h"

/* Printable sentences. */
typedef ARRAY(char *) warning_array;

warning_array warnings_of(const struct profile *profile);
void warnings_free(warning_array *warnings); /* suits CLEANUP */

/* Says them on stderr. */
void warnings_say(const struct profile *profile);
