/* Lines and inlined functions, from DWARF. */
#pragma once

#include "symbols/object_file.h"
#include "symbols/symbol_table.h"

struct debug_info;

/* NULL if the image has none. */
struct debug_info *debug_info_open(struct image *image, struct symbol_table *symbols);
void debug_info_close(struct debug_info *info); /* NULL is fine */

/* As object_file_lookup, given a first place that names the address by its symbol. */
size_t debug_info_lookup(struct debug_info *info, uint64_t address, struct code_place *places,
                         size_t limit);
