/* The stubs through which an object calls into others. No symbol names them. */
#pragma once

#include "symbols/image.h"

struct plt_entry {
    uint64_t start, end;
    const char *symbol; /* what it leads to, or NULL if... */
    uint64_t resolver;  /* ...the function at this address chooses that */
};

struct plt {
    ARRAY(struct plt_entry) entries;
};

struct plt plt_read(const struct image *image); /* the caller frees `entries` */
