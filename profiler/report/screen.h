/* Text for people: a terminal or a pipe, with its width and colours. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A style is the parameters of an SGR escape sequence. */
#define STYLE_PLAIN ""
#define STYLE_BOLD "1"
#define STYLE_DIM "2"
#define STYLE_BAD "31"
#define STYLE_GOOD "32"
#define STYLE_NOTE "36"

struct screen {
    FILE *stream;
    size_t width; /* SIZE_MAX where nothing needs to be shortened */
    bool colour;
};

/* Colours only a terminal, and heeds NO_COLOR, TERM=dumb and COLUMNS. */
struct screen screen_of(FILE *stream);

/* Writes printable text. */
void screen_put(const struct screen *screen, const char *style, const char *text);

/* Writes a line of any text, made printable and shortened to fit. */
void screen_line(const struct screen *screen, const char *style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
