/* The ways in which people shorten and mistype a function's name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether it is the name without some of its scopes, or without its template arguments. */
bool spelling_is_short_form(const char *typed, const char *name);

/* How many letters must be added, dropped, changed or swapped to get the name or its shortest
 * forms; SIZE_MAX if too many for a typo. */
size_t spelling_distance(const char *typed, const char *name);
