/* The executable mappings of this process, read from /proc when they are needed. Needs the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct code_mapping {
    uintptr_t start, end;
    bool is_fixed; /* a private view of a file, and not writable */
    bool is_readable, is_stale;
};

/* Empty if the address is in none. With `only_known`, one that is not known yet counts as none. */
struct code_mapping mappings_find(uintptr_t address, bool only_known);

/* Says that a range has changed, and returns whether it had code. */
bool mappings_forget(uintptr_t start, uintptr_t end);
