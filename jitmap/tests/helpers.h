/* What the library's tests share: a file that grows, and questions to a map. */
#pragma once

#include "jitmap/jitmap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct followed {
    struct jitmap *map;
    struct jitmap_reader *reader;
    int descriptor; /* the reader's own */
};

static inline struct followed follow(enum jitmap_format format, int descriptor) {
    assert_true(descriptor >= 0);
    struct jitmap *map = jitmap_new();
    return (struct followed){map, jitmap_reader_new(map, format, descriptor), descriptor};
}

static inline struct followed follow_new(enum jitmap_format format) {
    return follow(format, memfd_create("jit", 0));
}

static inline void unfollow(struct followed *file) {
    jitmap_reader_free(file->reader);
    jitmap_free(file->map);
}

/* Returns the file's new size. */
static inline uint64_t append(struct followed *file, const void *bytes, size_t size) {
    assert_int_equal(write(file->descriptor, bytes, size), size);
    return lseek(file->descriptor, 0, SEEK_CUR);
}

static inline void read_all(struct followed *file, uint64_t time) {
    assert_int_equal(jitmap_reader_advance(file->reader, UINT64_MAX, time), 0);
}

static inline const char *name_at(struct jitmap *map, uint64_t address, uint64_t time) {
    struct jitmap_place place;
    return jitmap_lookup(map, address, time, &place) ? place.name : "nothing";
}

static inline uint64_t random_below(unsigned *seed, uint64_t limit) {
    return (uint64_t)rand_r(seed) % limit;
}
