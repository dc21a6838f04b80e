/* Questions about one DWARF entry. An attribute is also looked for in the entries that this one
 * completes. What is missing or damaged reads as 0 or NULL. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared here
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child, *more = dwarf_child(parent, &child) == 0 ? &child : NULL; more;          \
         more = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)
// NOLINTEND(bugprone-macro-parentheses)

uint32_t die_number(Dwarf_Die *die, int attribute);
const char *die_linkage_name(Dwarf_Die *die);
int die_language(Dwarf_Die *die);

/* Whether functions can be declared inside it, with its name as part of theirs. */
bool die_names_a_scope(Dwarf_Die *die);

/* The entry that all copies of a function refer to, or the entry itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* The entry that says where a function is written: its own, or else its lambda's. */
Dwarf_Die die_definition(Dwarf_Die *function);

bool die_is_skeleton(Dwarf_Die *unit);

/* The unit in a .dwo or .dwp file that a skeleton stands for, or else the unit itself. */
Dwarf_Die die_unit_contents(Dwarf_Die *unit);

/* `mine::Tree<int>::insert`, allocated. Unless the language is C, this searches the unit. Inside a
 * function with a mangled name, it goes no further out, and gives that name as `outer_symbol`. */
char *die_qualified_name(Dwarf_Die *function, const char **outer_symbol);
