/* Carries out the collector's plans for hooking objects. See wire/plan.h. */
#pragma once

#include "agent/safe/hooks/islands.h"
#include "agent/safe/image.h"

/* No thread may have run the object's code yet, but for the one that is loading it. Returns NULL if
 * there is nothing to hook, or after telling the user why it can't be. */
struct island *plans_carry_out(const struct image *object, uint64_t identity, const char *path);

/* When the object is gone. NULL is fine. */
void plans_clear_away(struct island *island);
