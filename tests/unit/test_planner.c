#include "collect/hooks/planner.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_folder_that_only_begins_like_the_systems_is_the_users(void **state) {
    (void)state;
    assert_true(planner_is_system_file("/lib/x86_64-linux-gnu/libc.so.6"));
    assert_true(planner_is_system_file("/lib64/ld-linux-x86-64.so.2"));
    assert_true(planner_is_system_file("/usr/lib/jvm/default-java/lib/libjava.so"));
    assert_false(planner_is_system_file("/library/server"));
    assert_false(planner_is_system_file("/libsolver.so"));
    assert_false(planner_is_system_file("/usr/local/lib/libsolver.so"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_that_only_begins_like_the_systems_is_the_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
