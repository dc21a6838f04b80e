/* Numbers different strings from 0, in order of appearance: a format's table of strings. */
#pragma once

#include "base/table.h"

struct labels {
    struct table table;
};

uint32_t labels_add(struct labels *labels, const char *text);
uint32_t labels_add_printable(struct labels *labels, const char *text); /* see text.h */

/* Lasts until the next addition. */
const char *labels_text(const struct labels *labels, uint32_t number);
uint32_t labels_count(const struct labels *labels);
void labels_free(struct labels *labels); /* suits CLEANUP */
