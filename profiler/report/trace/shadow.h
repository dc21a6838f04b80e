/* For each byte of each process's memory: who wrote it last, and who has read it since. */
#pragma once

#include "base/table.h"

/* Accesses are known by numbers above 0. */
struct shadow_byte {
    uint32_t writer;
    uint32_t readers; /* an index into `reads`, or 0 */
};

/* Bytes that were read together share the links of their lists. */
struct shadow_read {
    uint32_t access, earlier;
};

/* Starts zeroed. */
struct shadow {
    struct table pages;
    ARRAY(struct shadow_read) reads;
};

/* The byte at an address. The next `*count` follow it, which this lowers to what its page has left.
 */
struct shadow_byte *shadow_bytes(struct shadow *shadow, uint32_t process, uint64_t address,
                                 uint64_t *count);

/* The list that has an access before another list. */
uint32_t shadow_add_read(struct shadow *shadow, uint32_t access, uint32_t earlier);

void shadow_free(struct shadow *shadow); /* suits CLEANUP */
