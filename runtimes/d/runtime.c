/* D's half in the command: which functions are D's, and what they are called. */
#include "collect/runtime.h"

#include "base/memory.h"
#include "runtimes/d/demangle.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

/* Much of druntime is extern(C), and may come without the DWARF that would say that it is D. */
static bool is_druntime(const char *symbol, const char *object_path) {
    static const char *const libraries[] = {"libdruntime*", "libgdruntime*", "libphobos2*",
                                            "libgphobos*", NULL};
    /* For when it is linked statically. Other runtimes have functions named gc_* too. */
    static const char *const functions[] = {"_d_*",
                                            "_aa[A-Z]*",
                                            "_aApply*",
                                            "_adEq2",
                                            "gc_[mqc]alloc",
                                            "gc_realloc",
                                            "gc_extend",
                                            "gc_query",
                                            "rt_finalize*",
                                            "rt_init",
                                            "rt_term",
                                            "rt_module*[CD]tor",
                                            "fiber_entryPoint",
                                            "fiber_switchContext",
                                            "thread_entryPoint",
                                            "thread_suspendAll",
                                            "thread_suspendHandler",
                                            "thread_resumeAll",
                                            "thread_scanAll*",
                                            NULL};
    return matches_any(basename(object_path), libraries) || matches_any(symbol, functions);
}

/* GDC records no mangled name for a nested function that it inlined everywhere. An extern(C)
 * function is known by its bare name, with debug information or without. */
static struct function_name name_unmangled(const struct code_place *place) {
    CLEANUP(names_free) struct function_name outer = {0};
    if (place->outer_symbol && names_of_symbol(place->outer_symbol, d_demangle, &outer))
        return (struct function_name){memory_format("%s.%s", outer.name, place->source_name), NULL};
    return names_of_place(&(struct code_place){.symbol = place->symbol});
}

static void name_native(const struct code_place *place, const char *object_path,
                        struct native_function *function) {
    static const char *const startup[] = {"_d_run_main*", "rt.dmain2._d_run_main*", NULL};
    if (!place->symbol)
        return;
    struct function_name name = {0};
    bool is_mangled = names_of_symbol(place->symbol, d_demangle, &name);
    if (!is_mangled && place->language != DW_LANG_D && !is_druntime(place->symbol, object_path))
        return;
    if (!is_mangled)
        name = name_unmangled(place);
    names_free(&function->name);
    *function = (struct native_function){
        .name = name, .layer = LAYER_D, .plumbing = matches_any(name.name, startup)};
}

const struct runtime d_runtime = {.name_native = name_native};
