/* An ELF file and its debug information: which function, and which line, an address belongs to.
 * Addresses are the file's own, before any load bias. Strings last until the file is closed. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct object_file;

/* One level of the answer: a function, and the line that it has reached. Any string can be NULL. */
struct code_place {
    const char *symbol;      /* mangled; for code without one, `libfoo.so+0x1a40` */
    const char *source_name; /* from DWARF, with its scopes, where that beats the symbol */
    int language;            /* a DW_LANG_ value, or 0 */
    const char *definition_file;
    uint32_t definition_line;
    const char *file;
    uint32_t line;
};

/* Takes the descriptor, also on failure. `path` is where the file was: it names the object and
 * leads to separate debug files. Little is read before the first lookup. */
struct error *object_file_open(int descriptor, const char *path, struct object_file **file);
void object_file_close(struct object_file *file); /* NULL is fine */

/* In hexadecimal, or "". */
const char *object_file_build_id(const struct object_file *file);

/* Fills in the function that holds the address, then each one inlined there, outermost first.
 * Returns how many: at least 1, and at most `limit`. */
size_t object_file_lookup(struct object_file *file, uint64_t address, struct code_place *places,
                          size_t limit);
