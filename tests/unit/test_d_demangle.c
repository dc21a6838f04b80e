#include "base/memory.h"
#include "runtimes/d/demangle.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Every D symbol in LDC's and GDC's standard libraries, and what druntime makes of it. */
static const char ask_druntime[] =
    "nm -j $(gcc -print-file-name=libphobos2-ldc.a) $(gcc -print-file-name=libdruntime-ldc.a) "
    "$(gdc -print-file-name=libgphobos.a) 2>/dev/null | grep '^_D[0-9T]' | cut -d. -f1 | sort -u | "
    "ldc2 -run tests/programs/d/demangle_lines.d";

static void expect_name(const char *symbol, const char *expected) {
    CLEANUP(names_free) struct function_name name = {0};
    assert_true(names_of_symbol(symbol, d_demangle, &name));
    assert_string_equal(name.name, expected);
}

static void names_are_what_the_author_wrote(void **state) {
    (void)state;
    expect_name("_Dmain", "D main");
    expect_name("_D3app__T4spinTiVii500ZQoFNbNiNfZv", "app.spin!(int, 500)");
    expect_name("_D3app__T4spinTiVii500ZQoFNbNiNfZv.part.0", "app.spin!(int, 500)");
    expect_name("_D3app4workFZv@plt", "app.work@plt");
    expect_name("_D3app4Tree6__ctorMFNciZS3app4Tree", "app.Tree.this");
    expect_name("_D3app4walkFiZ14__foreachbody2MFKiZi", "app.walk.__foreachbody2");
    expect_name("_D3app4walkFiZ4__S19__lambda3FZv", "app.walk.__lambda3");
    expect_name("_D3app__T4findTAyaTS3std5stdio4FileZ4findFZv", "app.find!(string, File)");
    expect_name("_D3app__T1fVAyaa3_611b22Vbi1VlN5Vde18P0Z1fFZv",
                "app.f!(\"a\\x1b\\\"\", true, -5, 1.5)");
    expect_name("_DThn16_4core4sync5mutex5Mutex4lockMFNeZv", "core.sync.mutex.Mutex.lock");
    expect_name("_D4core6memory10initialize", "core.memory.initialize");
}

static void names_from_dmd_2_065_are_the_same(void **state) {
    (void)state;
    expect_name("_D1o25__T4spinTiVi500VAyaa1_61Z4spinFNaNbNfZv", "o.spin!(int, 500, \"a\")");
    expect_name("_D1o4mainFAAyaZv5innerMFZv14__foreachbody1MFNfiZi", "o.main.inner.__foreachbody1");
    expect_name("_D1o4makeFZS1o4Item9__lambda1MFZv", "o.make.__lambda1");
    expect_name("_D1o24__T4loadVE1o5Order3ThTiZ4loadFZv", "o.load!(3, ubyte, int)");
    expect_name("_D1o20__T4eachS9_D1o1fFZvZ4eachFZv", "o.each!(f)");
    expect_name("_D1o4iotaFiZS1o4iotaFiZ6Result6Result4saveMFZv", "o.iota.Result.save");
}

static void other_symbols_are_left_alone(void **state) {
    (void)state;
    static const char *const symbols[] = {"_DYNAMIC",
                                          "_D",
                                          "_D3app",
                                          "_D9app",
                                          "_D3app1fFZvv",
                                          "_D3app1fFQaZv",
                                          "_D99999999999999999999999a",
                                          "main"};
    struct function_name name;
    for (size_t i = 0; i < LENGTH(symbols); i++)
        assert_false(d_demangle(symbols[i], &name));
}

static void endless_and_enormous_types_hit_a_limit(void **state) {
    (void)state;
    /* Each parameter is an associative array from the one before to the one before. */
    char doubling[512] = "_D1fFHiiHQeQg", *end = doubling + strlen(doubling);
    for (int i = 0; i < 60; i++)
        end = stpcpy(end, "HQgQi");
    stpcpy(end, "Zv");
    const char *const symbols[] = {doubling, "_D1fFAQbZv"};
    for (size_t i = 0; i < LENGTH(symbols); i++) {
        CLEANUP(names_free) struct function_name name = {0};
        assert_true(d_demangle(symbols[i], &name));
        assert_string_equal(name.name, "f");
        assert_string_equal(name.signature, symbols[i]);
    }

    enum { LEVELS = 1000000 };
    CLEANUP(cleanup_free) char *deep = memory_zeroed(LEVELS + 8, 1);
    memset(stpcpy(deep, "_D1f"), 'P', LEVELS);
    struct function_name name;
    assert_false(d_demangle(deep, &name));
}

/* druntime writes the type of a function pointer with a star after it. */
static bool equal_but_for_stars(const char *ours, const char *theirs) {
    for (; *theirs; theirs++) {
        if (*ours == *theirs)
            ours++;
        else if (*theirs != '*')
            return false;
    }
    return !*ours;
}

/* druntime has faults: it drops `typeof(null)`, glues the `const` of `scope const` to the word
 * before, and shows a function as a variable if its type is a back reference. It also escapes
 * characters in its own way. */
static void expect_same_words(const char *ours, char *theirs) {
    for (char *word, *rest = theirs; (word = strsep(&rest, " ,.!()[]*\""));) {
        char *glued = strstr(word, "const");
        if (glued)
            *glued = '\0';
        if (strcmp(word, "function") != 0 && !strchr(word, '\\') && !strstr(ours, word))
            fail_msg("`%s` is not in `%s`", word, ours);
    }
}

static void survive_damage(char *symbol, unsigned *seed) {
    symbol[2 + rand_r(seed) % (strlen(symbol) - 2)] = "QZFSTVMN_019aAx"[rand_r(seed) % 16];
    CLEANUP(names_free) struct function_name name = {0};
    if (d_demangle(symbol, &name))
        assert_non_null(name.signature);
}

static void agrees_with_druntime_on_both_standard_libraries(void **state) {
    (void)state;
    FILE *answers = popen(ask_druntime, "r");
    CLEANUP(cleanup_free) char *line = NULL;
    size_t capacity, compared = 0, equal = 0;
    unsigned seed = 1;
    while (getline(&line, &capacity, answers) > 0) {
        char *theirs = line, *symbol = strsep(&theirs, "\t");
        theirs[strcspn(theirs, "\n")] = '\0';
        bool they_failed = strcmp(symbol, theirs) == 0;
        CLEANUP(names_free) struct function_name ours = {0};
        if (!d_demangle(symbol, &ours))
            fail_msg("%s is left mangled", symbol);
        if (!they_failed) {
            compared++;
            equal += equal_but_for_stars(ours.signature, theirs);
            expect_same_words(ours.signature, theirs);
        }
        survive_damage(symbol, &seed);
    }
    assert_int_equal(pclose(answers), 0);
    print_message("%zu of %zu signatures are equal to the letter\n", equal, compared);
    assert_true(compared > 10000 && equal > compared * 98 / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_what_the_author_wrote),
        cmocka_unit_test(names_from_dmd_2_065_are_the_same),
        cmocka_unit_test(other_symbols_are_left_alone),
        cmocka_unit_test(endless_and_enormous_types_hit_a_limit),
        cmocka_unit_test(agrees_with_druntime_on_both_standard_libraries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
