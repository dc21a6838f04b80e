/* Divides an object's code into named pieces without DWARF: by its symbols, its PLT, and where
 * those are silent, its unwind entries. */
#pragma once

#include "symbols/image.h"

struct symbol_table;

struct code_piece {
    uint64_t start, end;
    const char *name; /* the best known alias, with no version; it lasts as long as the image */
    bool has_symbol;  /* or else the name is `libfoo.so+0x1a40` */
};

struct symbol_table *symbol_table_read(struct image *image);
void symbol_table_free(struct symbol_table *table); /* NULL is fine */

struct code_piece symbol_table_find(struct symbol_table *table, uint64_t address);
