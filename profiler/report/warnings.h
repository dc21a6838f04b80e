/* What somebody must know before they trust a profile, or why it has nothing to show. */
#pragma once

#include "report/profile.h"

#include <jansson.h>

void warnings_say(const struct profile *profile); /* on stderr */
json_t *warnings_json(const struct profile *profile);
