#include "report/trace/shadow.h"

#include "base/memory.h"

#include <stdlib.h>

/* Small, since a program may touch one word in each of its pages. */
enum { PAGE_SIZE = 256 };

struct shadow_byte *shadow_bytes(struct shadow *shadow, uint32_t process, uint64_t address,
                                 uint64_t *count) {
    const uint64_t key[] = {process, address / PAGE_SIZE}, offset = address % PAGE_SIZE;
    uint64_t *page = table_insert(&shadow->pages, key, sizeof key);
    if (!*page)
        *page = (uintptr_t)memory_zeroed(PAGE_SIZE, sizeof(struct shadow_byte));
    if (*count > PAGE_SIZE - offset)
        *count = PAGE_SIZE - offset;
    return (struct shadow_byte *)(uintptr_t)*page + offset;
}

uint32_t shadow_add_read(struct shadow *shadow, uint32_t access, uint32_t earlier) {
    if (!shadow->reads.count)
        array_push(&shadow->reads, (struct shadow_read){0});
    const struct shadow_read *last = &shadow->reads.items[shadow->reads.count - 1];
    if (last->access != access || last->earlier != earlier)
        array_push(&shadow->reads, (struct shadow_read){access, earlier});
    return (uint32_t)shadow->reads.count - 1;
}

void shadow_free(struct shadow *shadow) {
    for (size_t i = 0; i < shadow->pages.entries.count; i++)
        free((void *)(uintptr_t)shadow->pages.entries.items[i].value);
    table_free(&shadow->pages);
    array_free(&shadow->reads);
}
