/* What somebody must know before they trust a profile, or why it has nothing to show. */
#pragma once

#include "report/profile.h"

#include <jansson.h>

/* Printable sentences. */
typedef ARRAY(char *) warning_array;

warning_array warnings_of(const struct profile *profile);
void warnings_free(warning_array *warnings); /* suits CLEANUP */

void warnings_say(const struct profile *profile); /* on stderr */
json_t *warnings_json(const struct profile *profile);
