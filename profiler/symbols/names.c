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

static const char plt_suffix[] = "@plt";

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

static struct function_name name_symbol(const char *symbol) {
    struct function_name result = {0};
    CLEANUP(cleanup_free) char *original = memory_copy(symbol, names_original_length(symbol));
    /* Rust goes first, because its older mangling is valid C++ too. */
    if (!name_rust(original, &result) && !name_cxx(original, &result) &&
        !name_fortran(original, &result))
        result.name = memory_string(original);
    return result;
}

static struct function_name name_stub(const char *symbol, size_t target_length) {
    CLEANUP(cleanup_free) char *target_symbol = memory_copy(symbol, target_length);
    CLEANUP(names_free) struct function_name target = name_symbol(target_symbol);
    return (struct function_name){
        .name = memory_format("%s%s", target.name, plt_suffix),
        .signature = target.signature ? memory_format("%s%s", target.signature, plt_suffix) : NULL};
}

struct function_name names_of_place(const struct code_place *place) {
    const char *symbol = place->symbol ? place->symbol : "[unnamed]";
    const char *suffix = strrchr(symbol, '@');
    struct function_name result;
    if (place->source_name) {
        CLEANUP(cleanup_free)
        char *original = memory_copy(place->source_name, names_original_length(place->source_name));
        result = (struct function_name){cxx_names_short(original), cxx_names_plain(original)};
    } else if (suffix && strcmp(suffix, plt_suffix) == 0) {
        result = name_stub(symbol, suffix - symbol);
    } else {
        result = name_symbol(symbol);
    }
    if (result.signature && strcmp(result.signature, result.name) == 0) {
        free(result.signature);
        result.signature = NULL;
    }
    return result;
}

void names_free(struct function_name *name) {
    free(name->name);
    free(name->signature);
    *name = (struct function_name){0};
}
