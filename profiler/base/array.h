/* The command's growable array. `ARRAY(int) numbers = {0};` is an empty one. Growth moves the
 * items, so keep indexes, not pointers. The macros evaluate `array` more than once. */
#pragma once

#include <stddef.h>

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Makes room for `more` items past the count. */
#define array_reserve(array, more)                                                                 \
    ((array)->items = array_grow((array)->items, &(array)->capacity, (array)->count + (more),      \
                                 sizeof *(array)->items))

#define array_push(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_item = (__VA_ARGS__);                                   \
        if ((array)->count == (array)->capacity)                                                   \
            array_reserve(array, 1);                                                               \
        (array)->items[(array)->count++] = pushed_item;                                            \
    } while (0)

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Frees an ARRAY's items and leaves it empty. Suits CLEANUP. */
void array_free(void *array);
