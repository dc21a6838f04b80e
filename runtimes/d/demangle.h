/* Demangles D, by the grammar in the "Name Mangling" part of the D ABI specification, and by
 * its older forms back to 2.065. */
#pragma once

#include "symbols/names.h"

/* A symbol_namer. The name is short, as in `app.spin!(int, 500)`. The signature is whole, and laid
 * out as in D's own stack traces; if that would be over 32 KiB, it is the symbol. */
bool d_demangle(const char *symbol, struct function_name *name);
