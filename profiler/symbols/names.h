/* From a C, C++, Fortran or Rust symbol to the name that its author wrote. */
#pragma once

#include "symbols/object_file.h"

#include <stdbool.h>

/* Both are allocated, and the signature is NULL where it would say no more than the name. */
struct function_name {
    char *name;      /* mine::descend<long> */
    char *signature; /* long mine::descend<long>(long) */
};

/* A compiler's clone (.cold, .part.0, .isra.0) gets the name of its original. */
struct function_name names_of_place(const struct code_place *place);

/* Names a symbol of its own language, or returns false and leaves `name` alone. */
typedef bool symbol_namer(const char *symbol, struct function_name *name);

/* For another language: `namer` sees the symbol without a clone's suffix or `@plt`. */
bool names_of_symbol(const char *symbol, symbol_namer *namer, struct function_name *name);

void names_free(struct function_name *name); /* suits CLEANUP */

/* Whether a symbol is in the mangling of C++, Rust or D. */
bool names_is_mangled(const char *symbol);

/* The length of a symbol without what compilers append to their clones. */
size_t names_original_length(const char *symbol);

/* Whether the symbols are of one C++ constructor or destructor, of which there are several copies.
 */
bool names_are_variants(const char *left, const char *right);
