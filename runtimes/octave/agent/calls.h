/* Tells the hooks of the calls that Octave's own profiler counts. `slot` holds the return address
 * of the interpreter's function that makes the call. */
#pragma once

#include <stdint.h>

void octave_enter_code(unsigned roles, uint64_t id, uintptr_t *slot);

/* For a plugin's function too. */
void octave_enter_built_in(unsigned roles, const void *function, uintptr_t *slot);
