/* What Octave's half in the agent tells its half in the command. */
#pragma once

#include <stdint.h>

enum { OCTAVE_TAG = 'O' };

/* A frame's value. Its detail is the function's id, or the statement's line. */
enum octave_frame { OCTAVE_FUNCTION, OCTAVE_STATEMENT };

/* Followed by three strings: its name, the one that Octave's own profiler uses, and the file. The
 * id is a hash of those, so it means the same in every process, whatever becomes of the function's
 * address. */
struct octave_function_record {
    uint64_t id;
    uint64_t anonymous_line; /* or 0 */
};

#define OCTAVE_ANONYMOUS "anonymous@"
