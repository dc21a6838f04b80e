/* How a runtime plugs into the command: it names what its half in the agent walked. Each is listed
 * in runtimes.c, and leaves NULL what it has no use for. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "recording/writer.h"
#include "symbols/names.h"

/* What a native function is called in reports, and how it is shown. */
struct native_function {
    struct function_name name;
    enum layer layer;
    bool plumbing;
};

struct runtime {
    /* Improves on `function`, which starts with the language-neutral answer, if the function is one
     * of this runtime's. `object_path` is the file that holds it. */
    void (*name_native)(const struct code_place *place, const char *object_path,
                        struct native_function *function);
};

/* The name that every report uses. The caller frees `name`. */
struct native_function runtimes_name_native(const struct code_place *place,
                                            const char *object_path);
