/* Rewrites C++ names, as a demangler or DWARF spells them, the way people write them. Each function
 * returns an allocated string. */
#pragma once

/* Loses nothing that tells two functions apart: `std::string` for its long spelling, and no ABI
 * tags, inline namespaces or default allocators. */
char *cxx_names_plain(const char *name);

/* Plain, without parameter lists or anonymous namespaces, and made to fit. */
char *cxx_names_short(const char *name);

/* While a name is too long for a report, turns its deepest template arguments into `<...>`. */
char *cxx_names_fit(const char *name);
