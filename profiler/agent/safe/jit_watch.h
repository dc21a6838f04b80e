/* Keeps the collector abreast of the files in which a JIT names its code. */
#pragma once

#include <stdint.h>

/* For each sample that has JIT code. Returns the size of the process's perf map, or 0: that file
 * has no times, so its size is what tells the lines before this sample from those after. */
uint64_t jit_watch(void);

/* The child may run code that this process has named, and has never been sampled in. */
void jit_watch_before_fork(void);
