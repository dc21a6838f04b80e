/* A table for people, whose columns line up and fit the screen.
 *
 *     CLEANUP(sheet_free) struct sheet sheet = {.columns = columns, .width = LENGTH(columns)};
 */
#pragma once

#include "base/array.h"
#include "report/screen.h"

struct column {
    const char *title;
    enum { COLUMN_NUMBER, COLUMN_WORD, COLUMN_NAME /* gives way on a narrow screen */ } kind;
};

struct cell {
    char *guide, *text;
    const char *style;
};

struct sheet {
    const struct column *columns;
    size_t width; /* in columns */
    ARRAY(struct cell) cells;
};

/* Fills the next cell, row by row, with any text. */
void sheet_cell(struct sheet *sheet, const char *style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts a tree's lines before the last cell's text. They are never shortened. */
void sheet_guide(struct sheet *sheet, const char *guide);

void sheet_print(const struct sheet *sheet, const struct screen *screen);
void sheet_free(struct sheet *sheet);
