/* Reads the tables in which HotSpot describes itself to debuggers. They are complete once its
 * library's constructors have run. */
#pragma once

#include "agent/safe/image.h"

/* Fills in `jvm`, and returns whether this is a layout that the walk understands. */
bool vm_structs_read(const struct image *library);

/* After that: the storage of a boolean -XX flag, or NULL. */
bool *vm_structs_flag(const char *name);
