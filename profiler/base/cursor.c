#include "base/cursor.h"

#include <string.h>

const void *cursor_take(struct cursor *cursor, size_t size) {
    if (size > cursor->left) {
        cursor->left = 0;
        cursor->overrun = true;
        return NULL;
    }
    const void *bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

bool cursor_read(struct cursor *cursor, void *into, size_t size) {
    const void *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
    else
        memset(into, 0, size);
    return bytes != NULL;
}

uint8_t cursor_byte(struct cursor *cursor) {
    const uint8_t *byte = cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

const char *cursor_string(struct cursor *cursor) {
    const char *text = cursor_take(cursor, strnlen((const char *)cursor->at, cursor->left) + 1);
    return text ? text : "";
}
