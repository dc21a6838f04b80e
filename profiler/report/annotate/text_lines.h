/* A source file's text by line, and a guess at where a function begins and ends in it. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct text_lines {
    ARRAY(char *) lines; /* with tabs expanded */
};

struct line_range {
    uint32_t first, last;
};

struct text_lines text_lines_split(const char *text);
void text_lines_free(struct text_lines *text); /* suits CLEANUP */

/* Counting from 1; "" outside the file. */
const char *text_lines_at(const struct text_lines *text, uint32_t number);

/* The function `name`, whose heading is at `line` or above it. No runtime says where a function
 * ends, so this goes by indentation, which all the languages here have in common. */
struct line_range text_lines_function(const struct text_lines *text, uint32_t line,
                                      const char *name);
