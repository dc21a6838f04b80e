/* What layers are called, and how they look. */
#pragma once

#include "recording/model.h"

const char *layer_name(enum layer layer);
const char *layer_style(enum layer layer); /* for a terminal; see screen.h */

/* Whether the layer is a language's own code, which calls native code to get things done. */
bool layer_is_hosted(enum layer layer);

/* Whether a source file is the system's or a standard library's, by its path. Somebody who profiles
 * can change only the others. */
bool layer_is_library_file(const char *path);
