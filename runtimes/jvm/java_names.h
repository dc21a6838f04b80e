/* From the names in a class file to those that a Java programmer reads. */
#pragma once

#include "symbols/names.h"

/* `java/util/HashMap`, `get` and its descriptor become `java.util.HashMap.get`, with the signature
 * `java.lang.Object java.util.HashMap.get(java.lang.Object)`. */
struct function_name java_method_name(const char *class_name, const char *method,
                                      const char *descriptor);

/* `java/util/HashMap.java`, as it lies under a source root. The caller frees it. */
char *java_source_path(const char *class_name, const char *source_file);

/* Whether the JVM made the class to carry calls to a lambda, a method handle or a reflected method.
 */
bool java_class_is_glue(const char *class_name);
