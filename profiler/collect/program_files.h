/* Opens, from outside, the files that a running program is using. A descriptor is for a
 * regular file, or is -1. */
#pragma once

#include "base/array.h"
#include "wire/records.h"

/* The very file that the thread has loaded, or a copy of it. */
int program_files_open_object(uint32_t tid, const struct record_object *object, const char *path);

/* Only one that belongs to the process's user. It may still be left over from an earlier one. */
int program_files_open_perf_map(uint32_t pid);

/* Code that is mapped a second time, as V8 does with its built-ins to have them near its own. */
struct code_alias {
    uint64_t start, end, original;
};

/* What a process's executable mappings tell of its JIT. */
struct jit_mappings {
    int jitdump; /* a JIT announces that file by mapping it */
    ARRAY(struct code_alias) aliases;
};

struct jit_mappings program_files_read_mappings(uint32_t pid);
