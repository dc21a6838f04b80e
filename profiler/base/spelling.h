/* The ways in which people write, shorten and mistype a name. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether it is the name without some of its scopes, or without its template arguments. */
bool spelling_is_short_form(const char *typed, const char *name);

/* How many letters must be added, dropped, changed or swapped to get the name or its shortest
 * forms; SIZE_MAX if too many for a typo. */
size_t spelling_distance(const char *typed, const char *name);

/* Of these words, the one that `typo` was probably meant to be, or NULL. */
const char *spelling_nearest(const char *typo, const char *const *words, size_t count);

/* Whether it can be part of an identifier. */
static inline bool spelling_is_in_word(char character) {
    return isalnum((unsigned char)character) || character == '_';
}
