/* Each fuzz_*.c here feeds bytes to one parser. `make fuzz` links it with libFuzzer, and `make
 * unit` with replay.c, which tries the inputs in finds/ that once broke it. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define INSIST(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

/* A file in memory, which the caller closes. */
struct fuzz_file {
    int descriptor;
    char path[32];
};

static inline struct fuzz_file fuzz_file_of(const void *bytes, size_t size) {
    struct fuzz_file file = {.descriptor = memfd_create("input", 0)};
    INSIST(file.descriptor >= 0 && pwrite(file.descriptor, bytes, size, 0) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}
