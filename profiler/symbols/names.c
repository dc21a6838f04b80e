#include "symbols/names.h"

#include "base/array.h"
#include "base/memory.h"
#include "symbols/cxx_names.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* libiberty's own limit refuses any symbol over 1,024 bytes, which real templates exceed. Its stack
 * use grows with the symbol, and its output can double with every few bytes of input. */
enum { LONGEST_SYMBOL = 8192, LONGEST_DEMANGLED = 1 << 18 };

bool names_is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper(symbol[2])) ||
                                (symbol[1] == 'D' && isdigit(symbol[2])));
}

static bool is_clone_word(const char *word, size_t length) {
    static const char *const words[] = {"cold",  "part",       "isra",       "constprop",
                                        "llvm",  "lto_priv",   "__uniq",     "__part",
                                        "clone", "localalias", "specialized"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
            return true;
    return length > 0 && strspn(word, "0123456789") >= length;
}

size_t names_original_length(const char *symbol) {
    size_t length = strlen(symbol);
    for (const char *dot; (dot = memrchr(symbol, '.', length)) && dot > symbol &&
                          is_clone_word(dot + 1, symbol + length - dot - 1);)
        length = dot - symbol;
    return length;
}

struct output {
    ARRAY(char) text;
    jmp_buf too_long;
};

static void collect(const char *piece, size_t size, void *context) {
    struct output *output = context;
    if (output->text.count + size > LONGEST_DEMANGLED)
        longjmp(output->too_long, 1);
    array_reserve(&output->text, size);
    memcpy(output->text.items + output->text.count, piece, size);
    output->text.count += size;
}

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

static bool run_demangler(demangler *run, const char *symbol, int options, struct output *output) {
    if (setjmp(output->too_long))
        return false;
    return run(symbol, options, collect, output);
}

static char *demangle(demangler *run, const char *symbol, int options) {
    struct output output = {0};
    bool done = strlen(symbol) <= LONGEST_SYMBOL && run_demangler(run, symbol, options, &output);
    char *text = done ? memory_copy(output.text.items, output.text.count) : NULL;
    array_free(&output.text);
    return text;
}

static bool name_cxx(const char *symbol, struct function_name *result) {
    CLEANUP(cleanup_free)
    char *name = demangle(cplus_demangle_v3_callback, symbol, DMGL_NO_RECURSE_LIMIT);
    if (!name)
        return false;
    CLEANUP(cleanup_free)
    char *signature =
        demangle(cplus_demangle_v3_callback, symbol, DMGL_NO_RECURSE_LIMIT | DMGL_PARAMS);
    result->name = cxx_names_short(name);
    result->signature = signature ? cxx_names_plain(signature) : NULL;
    return true;
}

static bool name_rust(const char *symbol, struct function_name *result) {
    result->signature = demangle(rust_demangle_callback, symbol, 0);
    if (result->signature)
        result->name = cxx_names_fit(result->signature);
    return result->signature != NULL;
}

/* gfortran calls a module's procedure `__module_MOD_procedure`. */
static bool name_fortran(const char *symbol, struct function_name *result) {
    const char *mark = strncmp(symbol, "__", 2) == 0 ? strstr(symbol + 2, "_MOD_") : NULL;
    if (mark)
        result->name =
            memory_format("%.*s::%s", (int)(mark - symbol - 2), symbol + 2, mark + strlen("_MOD_"));
    return mark != NULL;
}

static bool name_anything(const char *symbol, struct function_name *result) {
    /* Rust goes first, because its older mangling is valid C++ too. */
    if (!name_rust(symbol, result) && !name_cxx(symbol, result) && !name_fortran(symbol, result))
        result->name = memory_string(symbol);
    return true;
}

/* Appends the suffix, and drops a signature that adds nothing. Frees its argument. */
static struct function_name finish(struct function_name draft, const char *suffix) {
    bool says_more = draft.signature && strcmp(draft.signature, draft.name) != 0;
    struct function_name result = {
        .name = memory_format("%s%s", draft.name, suffix),
        .signature = says_more ? memory_format("%s%s", draft.signature, suffix) : NULL};
    names_free(&draft);
    return result;
}

bool names_of_symbol(const char *symbol, symbol_namer *namer, struct function_name *name) {
    const char *suffix = strrchr(symbol, '@');
    bool is_stub = suffix && strcmp(suffix, "@plt") == 0;
    size_t length = is_stub ? (size_t)(suffix - symbol) : names_original_length(symbol);
    CLEANUP(cleanup_free) char *original = memory_copy(symbol, length);
    struct function_name draft = {0};
    if (!namer(original, &draft))
        return false;
    *name = finish(draft, is_stub ? suffix : "");
    return true;
}

static bool name_from_dwarf(const char *source_name, struct function_name *result) {
    *result = (struct function_name){cxx_names_short(source_name), cxx_names_plain(source_name)};
    return true;
}

struct function_name names_of_place(const struct code_place *place) {
    struct function_name name = {0};
    if (!place->source_name) {
        names_of_symbol(place->symbol ?: "[unnamed]", name_anything, &name);
        return name;
    }
    CLEANUP(names_free) struct function_name outer = {0};
    if (place->outer_symbol)
        names_of_symbol(place->outer_symbol, name_anything, &outer);
    CLEANUP(cleanup_free)
    char *whole = outer.name ? memory_format("%s::%s", outer.name, place->source_name)
                             : memory_string(place->source_name);
    names_of_symbol(whole, name_from_dwarf, &name);
    return name;
}

void names_free(struct function_name *name) {
    free(name->name);
    free(name->signature);
    *name = (struct function_name){0};
}

static int structor_kind(const char *symbol) {
    enum { FIRST_DESTRUCTOR = 16 };
    int destructor = (int)is_gnu_v3_mangled_dtor(symbol);
    return destructor ? FIRST_DESTRUCTOR + destructor : (int)is_gnu_v3_mangled_ctor(symbol);
}

/* Their symbols differ in one digit, which is the kind. */
bool names_are_variants(const char *left, const char *right) {
    size_t length = names_original_length(left), same = 0;
    if (length != names_original_length(right) || length > LONGEST_SYMBOL)
        return false;
    while (same < length && left[same] == right[same])
        same++;
    if (same == length || strncmp(left + same + 1, right + same + 1, length - same - 1) != 0)
        return false;
    CLEANUP(cleanup_free) char *one = memory_copy(left, length);
    CLEANUP(cleanup_free) char *other = memory_copy(right, length);
    int one_kind = structor_kind(one), other_kind = structor_kind(other);
    return one_kind && other_kind && one_kind != other_kind;
}
