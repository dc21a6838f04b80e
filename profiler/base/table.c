#include "base/table.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word) {
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_key(const char *key, size_t size) {
    uint64_t hash = mix(0x243f6a8885a308d3U, size), word;
    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)*key++;
    return (uint32_t)mix(hash, word);
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct table *table, const void *key, size_t size, uint32_t hash) {
    for (size_t at = hash;; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct table_entry *entry = &table->entries.items[*slot - 1];
        if (entry->hash == hash && entry->key_size == size &&
            memcmp(table->keys.items + entry->key_offset, key, size) == 0)
            return slot;
    }
}

static void double_slots(struct table *table) {
    free(table->slots);
    table->slot_count = table->slot_count ? 2 * table->slot_count : 16;
    table->slots = memory_zeroed(table->slot_count, sizeof *table->slots);
    size_t mask = table->slot_count - 1;
    for (size_t index = 0; index < table->entries.count; index++) {
        size_t at = table->entries.items[index].hash & mask;
        while (table->slots[at])
            at = (at + 1) & mask;
        table->slots[at] = (uint32_t)index + 1;
    }
}

uint64_t *table_find(const struct table *table, const void *key, size_t key_size) {
    if (!table->slots)
        return NULL;
    uint32_t slot = *find_slot(table, key, key_size, hash_key(key, key_size));
    return slot ? &table->entries.items[slot - 1].value : NULL;
}

uint64_t *table_insert(struct table *table, const void *key, size_t key_size) {
    if (2 * table->entries.count >= table->slot_count)
        double_slots(table);
    uint32_t hash = hash_key(key, key_size);
    uint32_t *slot = find_slot(table, key, key_size, hash);
    if (!*slot) {
        array_push(&table->entries,
                   (struct table_entry){table->keys.count, (uint32_t)key_size, hash, 0});
        array_reserve(&table->keys, key_size);
        memcpy(table->keys.items + table->keys.count, key, key_size);
        table->keys.count += key_size;
        *slot = (uint32_t)table->entries.count;
    }
    return &table->entries.items[*slot - 1].value;
}

bool table_number(struct table *table, const void *key, size_t key_size, uint32_t *number) {
    size_t count = table->entries.count;
    uint64_t *value = table_insert(table, key, key_size);
    bool is_new = table->entries.count > count;
    if (is_new)
        *value = count;
    *number = (uint32_t)*value;
    return is_new;
}

void table_free(struct table *table) {
    array_free(&table->entries);
    array_free(&table->keys);
    free(table->slots);
    *table = (struct table){0};
}
