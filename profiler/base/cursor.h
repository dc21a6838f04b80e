/* Bounds-checked reading of binary data. Reading past the end yields zeros and sets `overrun`, so
 * a parser checks once, when it is done. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

/* The next `size` bytes in place, or NULL. */
const void *cursor_take(struct cursor *cursor, size_t size);

/* Copies the next `size` bytes, or zeros. Returns whether they were there. */
bool cursor_read(struct cursor *cursor, void *into, size_t size);

uint8_t cursor_byte(struct cursor *cursor);

/* The next NUL-terminated string in place, or "". */
const char *cursor_string(struct cursor *cursor);
