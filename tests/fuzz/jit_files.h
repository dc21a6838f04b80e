/* A JIT's file is read as it grows, and each answer must hold the address that was asked for. */
#pragma once

#include "jitmap/jitmap.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static inline void look_up(struct jitmap *map, uint64_t address, uint64_t time) {
    struct jitmap_place place;
    if (!jitmap_lookup(map, address, time, &place))
        return;
    INSIST(address - place.start < place.size && strlen(place.name) < SIZE_MAX);
    for (size_t i = 0; i < place.line_count; i++)
        INSIST(place.lines[i].file && (!i || place.lines[i - 1].offset <= place.lines[i].offset));
    if (place.code)
        (void)((const volatile uint8_t *)place.code)[place.size - 1];
}

static inline int read_jit_file(enum jitmap_format format, const uint8_t *bytes, size_t size) {
    struct jitmap *map = jitmap_new();
    struct jitmap_reader *reader =
        jitmap_reader_new(map, format, fuzz_file_of(bytes, size).descriptor);
    for (uint64_t third = 1; third <= 3; third++)
        jitmap_reader_advance(reader, size * third / 3, third);
    jitmap_reader_finish(reader);
    for (size_t i = 0; i + sizeof(uint64_t) <= size && i < 1024; i++) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        look_up(map, format == JITMAP_JITDUMP ? word : word % 4096, i % 2 ? UINT64_MAX : i % 4);
    }
    jitmap_reader_free(reader);
    jitmap_free(map);
    return 0;
}
