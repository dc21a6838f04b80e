#include "base/array.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (items && needed <= *capacity)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = needed > doubled ? needed : doubled;
    return memory_resize(items, *capacity, item_size);
}

void array_free(void *array) {
    ARRAY(void) any;
    memcpy(&any, array, sizeof any);
    free(any.items);
    memset(array, 0, sizeof any);
}
