#include "helpers.h"

#include <errno.h>
#include <stdio.h>

static void an_address_has_the_name_that_it_had_at_the_time(void **state) {
    (void)state;
    struct jitmap *map = jitmap_new();
    jitmap_add(map, 10, 0x1000, 0x100, "old");
    jitmap_add(map, 20, 0x1040, 0x10, "new");
    assert_string_equal(name_at(map, 0x1040, 19), "old");
    assert_string_equal(name_at(map, 0x1040, 20), "new");
    assert_string_equal(name_at(map, 0x1050, 20), "old");
    assert_string_equal(name_at(map, 0x1040, 5), "old");
    assert_string_equal(name_at(map, 0x1100, 20), "nothing");
    jitmap_free(map);
}

static void ranges_that_are_empty_or_wrap_name_nothing(void **state) {
    (void)state;
    struct jitmap *map = jitmap_new();
    assert_int_equal(jitmap_add(map, 1, 0x1000, 0, "empty"), 0);
    assert_int_equal(jitmap_add(map, 1, 0x1000, UINT64_MAX, "wraps"), -EINVAL);
    assert_int_equal(jitmap_add(map, 1, 0, 1, "first"), 0);
    assert_string_equal(name_at(map, 0x1000, 1), "nothing");
    assert_string_equal(name_at(map, UINT64_MAX, 1), "nothing");
    jitmap_free(map);
}

struct added {
    uint64_t time, start, size;
    char name[16];
};

static const char *name_by_scanning(const struct added *all, size_t count, uint64_t address,
                                    uint64_t time) {
    const struct added *current = NULL, *later = NULL;
    for (const struct added *code = all; code < all + count; code++) {
        if (address - code->start >= code->size)
            continue;
        if (code->time <= time && (!current || code->time >= current->time))
            current = code;
        if (code->time > time && (!later || code->time < later->time))
            later = code;
    }
    return current ? current->name : later ? later->name : "nothing";
}

static void agrees_with_a_scan_however_ranges_overlap_and_times_wander(void **state) {
    (void)state;
    enum { COUNT = 300, SPACE = 2000 };
    for (unsigned round = 0; round < 60; round++) {
        unsigned seed = round;
        struct jitmap *map = jitmap_new();
        struct added all[COUNT];
        for (size_t count = 1; count <= COUNT; count++) {
            struct added *code = &all[count - 1];
            code->time = count + random_below(&seed, 1 + round % 3 * 40);
            code->start = random_below(&seed, SPACE);
            code->size = random_below(&seed, count % 20 ? 40 : SPACE / 2);
            snprintf(code->name, sizeof code->name, "%zu", count);
            assert_int_equal(jitmap_add(map, code->time, code->start, code->size, code->name), 0);
            for (int i = 0; i < 10; i++) {
                uint64_t address = random_below(&seed, SPACE), time = random_below(&seed, 400);
                assert_string_equal(name_at(map, address, time),
                                    name_by_scanning(all, count, address, time));
            }
        }
        jitmap_free(map);
    }
}

/* Any step that is linear in the size of the map would make this run for many minutes. */
static void keeps_up_with_a_jit_that_never_stops(void **state) {
    (void)state;
    struct jitmap *map = jitmap_new();
    jitmap_add(map, 0, 0, 16, "stays");
    for (uint64_t time = 1; time <= 150000; time++) {
        jitmap_add(map, time, 0x10000 + 64 * time, 48, "fresh");
        jitmap_add(map, time, 16, 1 + time % 4000, "reused");
        assert_string_equal(name_at(map, 8, time), "stays");
        assert_string_equal(name_at(map, 16, time - 1), "reused");
        assert_string_equal(name_at(map, 0x10040 + 64 * (time / 2), time), "fresh");
    }
    jitmap_free(map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_the_name_that_it_had_at_the_time),
        cmocka_unit_test(ranges_that_are_empty_or_wrap_name_nothing),
        cmocka_unit_test(agrees_with_a_scan_however_ranges_overlap_and_times_wander),
        cmocka_unit_test(keeps_up_with_a_jit_that_never_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
