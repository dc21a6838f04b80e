/* Reads memory that may not be there. The agent must never fault, since SIGSEGV is the program's.
 * It asks the kernel about each page first, and remembers the answers for one sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct peek {
    uintptr_t known_low, known_high; /* readable for sure, such as the stack */
    uintptr_t pages[32];             /* found to be readable */
};

bool peek_probe(struct peek *peek, uintptr_t address, size_t size);

/* For memory that another thread may unmap at any moment, such as a collector's heap. The kernel
 * makes the copy, which is slower. */
bool peek_copy(void *into, uintptr_t address, size_t size);

static inline bool peek_readable(struct peek *peek, uintptr_t address, size_t size) {
    if (address >= peek->known_low && address < peek->known_high &&
        size <= peek->known_high - address)
        return true;
    return peek_probe(peek, address, size);
}

/* The little-endian number of up to 8 bytes at the address, or 0 if it can't be read. */
static inline uint64_t peek_number(struct peek *peek, uintptr_t address, size_t size) {
    uint64_t value = 0;
    if (address && peek_readable(peek, address, size))
        memcpy(&value, (const void *)address, size);
    return value;
}

static inline uintptr_t peek_word(struct peek *peek, uintptr_t address) {
    return peek_number(peek, address, sizeof(uintptr_t));
}
