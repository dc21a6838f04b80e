/* Maps a library for the agent's own use, out of the loader's sight. Its constructors do not run.
 */
#pragma once

#include "agent/safe/image.h"

/* What an import is to be bound to. */
typedef void *library_importer(const char *name);

bool library_map(const char *path, library_importer *import, struct image *image);
