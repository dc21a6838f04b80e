/* Turns DWARF's file names into one spelling for each file: absolute where the compiler's directory
 * is, and without `.` or `..`. `struct source_paths paths = {0};` is ready for use. */
#pragma once

#include "base/table.h"

#include <elfutils/libdw.h>

struct source_paths {
    struct table known; /* from the address of libdw's string to that of ours */
};

/* The path of the unit's file with that index, or NULL. It lasts as long as `paths`. */
const char *source_paths_of_unit(struct source_paths *paths, Dwarf_Die *unit, size_t index);

/* The same for an attribute such as DW_AT_decl_file. */
const char *source_paths_of_die(struct source_paths *paths, Dwarf_Die *die, int attribute);

void source_paths_free(struct source_paths *paths);
