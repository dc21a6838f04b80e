/* D's half in the command: which functions are D's, and what they are called. */
#include "collect/runtime.h"

#include <dwarf.h>

static void name_native(const struct code_place *place, const char *object_path,
                        struct native_function *function) {
    (void)object_path;
    if (place->language == DW_LANG_D)
        function->layer = LAYER_D;
}

const struct runtime d_runtime = {.name_native = name_native};
