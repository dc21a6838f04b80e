/* Opens, from outside, the files that a running program is using. Each returns a descriptor for a
 * regular file, or -1. */
#pragma once

#include "wire/records.h"

/* The very file that the thread has loaded, or a copy of it. */
int program_files_open_object(uint32_t tid, const struct record_object *object, const char *path);

/* Only one that belongs to the process's user. It may still be left over from an earlier one. */
int program_files_open_perf_map(uint32_t pid);

/* A JIT announces its jitdump file by mapping it. */
int program_files_open_jitdump(uint32_t pid);
