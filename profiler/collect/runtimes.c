/* The registry of runtimes in the command. */
#include "collect/runtime.h"

#include "base/memory.h"

extern const struct runtime d_runtime;

static const struct runtime *const runtimes[] = {&d_runtime};

struct native_function runtimes_name_native(const struct code_place *place,
                                            const char *object_path) {
    struct native_function function = {.name = names_of_place(place), .layer = LAYER_NATIVE};
    for (size_t i = 0; i < LENGTH(runtimes); i++)
        if (runtimes[i]->name_native)
            runtimes[i]->name_native(place, object_path, &function);
    return function;
}
