#include "base/memory.h"
#include "symbols/names.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void expect(const char *symbol, const char *name, const char *signature) {
    CLEANUP(names_free)
    struct function_name found = names_of_place(&(struct code_place){.symbol = symbol});
    assert_string_equal(found.name, name);
    if (signature)
        assert_string_equal(found.signature ? found.signature : "", signature);
}

static void a_name_has_no_parameters_and_a_signature_has_all(void **state) {
    (void)state;
    expect("main", "main", "");
    expect("_ZN4mine7descendIlEET_S1_", "mine::descend<long>", "long mine::descend<long>(long)");
    expect("_ZN12_GLOBAL__N_16helperEi", "helper", "(anonymous namespace)::helper(int)");
    expect("_ZNK4Tree4nameB5cxx11Ev", "Tree::name", "Tree::name() const");
    expect("_ZZNK4Tree4walkEiENKUlcE0_clEc", "Tree::walk::{lambda#2}", NULL);
    expect("_ZZ4mainENK3$_0clEc", "main::{lambda#0}", NULL);
    expect("_ZThn8_N4Tree4walkEi", "non-virtual thunk to Tree::walk", NULL);
    expect("__solver_MOD_step", "solver::step", "");
}

static void operators_are_not_taken_for_brackets(void **state) {
    (void)state;
    expect("_ZN4TreeclEi", "Tree::operator()", "Tree::operator()(int)");
    expect("_ZN4TreeptEv", "Tree::operator->", NULL);
    expect("_ZZN4TreeclEiEN5Local3runEv", "Tree::operator()::Local::run", NULL);
    expect("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc",
           "std::operator<< <std::char_traits<char>>", NULL);
    expect("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()", NULL);
    expect("_Znwm@plt", "operator new@plt", "operator new(unsigned long)@plt");
}

static void the_standard_library_is_spelled_as_people_spell_it(void **state) {
    (void)state;
    expect("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc",
           "std::string::append", "std::string::append(char const*)");
    expect("_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE5clearEv",
           "std::string::clear", NULL);
    expect("_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_", "std::map<int, int>::operator[]",
           NULL);
    expect("_ZNSt3setIiSt7greaterIiESaIiEE5clearEv", "std::set<int, std::greater<int>>::clear",
           NULL);
    expect("_ZNSo3putEc", "std::ostream::put", NULL);
}

static void clones_have_the_name_of_their_original(void **state) {
    (void)state;
    expect("work.constprop.0.isra.0.cold", "work", "");
    expect("work.lto_priv.0", "work", "");
    expect("_ZL4worki.part.0", "work", "work(int)");
    expect("_ZL4worki.llvm.1234567890", "work", "work(int)");
    expect("main._omp_fn.0", "main._omp_fn", "");
    expect("libc.so.6+0x1a40", "libc.so.6+0x1a40", "");
    expect("runtime.mallocgc", "runtime.mallocgc", "");
}

static void rust_loses_its_hashes(void **state) {
    (void)state;
    expect("_ZN3app4work28_$u7b$$u7b$closure$u7d$$u7d$17h0f1e2d3c4b5a6978E.llvm.77",
           "app::work::{{closure}}", "");
    expect("_ZN45_$LT$app..Tree$u20$as$u20$core..ops..Drop$GT$4drop17h0f1e2d3c4b5a6978E",
           "<app::Tree as core::ops::Drop>::drop", "");
    expect("_RINvCs1234_3app4workmEB2_", "app::work::<u32>", "");
}

static void a_long_name_is_elided_from_the_inside(void **state) {
    (void)state;
    /* Over 1,024 bytes, which libiberty would refuse by itself. */
    char symbol[2048] = "_Z4workI3BoxI", *end = symbol + strlen(symbol);
    for (int i = 0; i < 200; i++)
        end = stpcpy(end, "5Thing");
    stpcpy(end, "EiEvv");
    expect(symbol, "work<Box<...>, int>", NULL);
}

static void explosive_and_broken_symbols_do_no_harm(void **state) {
    (void)state;
    /* Each parameter is a pair of the one before. */
    char symbol[512] = "_Z1f1PIiiE", *end = symbol + strlen(symbol);
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        end += sprintf(end, "S_IS%c_S%c_E", *id, *id);
    expect(symbol, "f", "");
    expect("_Z", "_Z", "");
    expect("_ZN4Tree", "_ZN4Tree", "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_has_no_parameters_and_a_signature_has_all),
        cmocka_unit_test(operators_are_not_taken_for_brackets),
        cmocka_unit_test(the_standard_library_is_spelled_as_people_spell_it),
        cmocka_unit_test(clones_have_the_name_of_their_original),
        cmocka_unit_test(rust_loses_its_hashes),
        cmocka_unit_test(a_long_name_is_elided_from_the_inside),
        cmocka_unit_test(explosive_and_broken_symbols_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
