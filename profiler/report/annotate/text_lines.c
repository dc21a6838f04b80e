#include "report/annotate/text_lines.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { TAB_WIDTH = 8, FARTHEST_HEADING = 12 };

static char *expand_tabs(const char *line, size_t length) {
    ARRAY(char) expanded = {0};
    for (size_t i = 0; i < length; i++) {
        do
            array_push(&expanded, line[i] == '\t' ? ' ' : line[i]);
        while (line[i] == '\t' && expanded.count % TAB_WIDTH);
    }
    array_push(&expanded, '\0');
    return expanded.items;
}

struct text_lines text_lines_split(const char *text) {
    struct text_lines split = {0};
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        array_push(&split.lines, expand_tabs(text, length));
    }
    return split;
}

void text_lines_free(struct text_lines *text) {
    for (size_t i = 0; i < text->lines.count; i++)
        free(text->lines.items[i]);
    array_free(&text->lines);
}

const char *text_lines_at(const struct text_lines *text, uint32_t number) {
    return number >= 1 && number <= text->lines.count ? text->lines.items[number - 1] : "";
}

static size_t indentation(const char *line) {
    return strspn(line, " ");
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

/* The word that a heading holds: `get` of `java.util.HashMap.get`, `spin` of `app.spin!(int)`. */
static char *last_word(const char *name) {
    const char *end = name + strcspn(name, "<!("), *start = end;
    while (start > name && is_word_character(start[-1]))
        start--;
    return memory_copy(start, end - start);
}

/* A JVM knows a method only by its first statement. */
static uint32_t find_heading(const struct text_lines *text, uint32_t line, const char *name) {
    CLEANUP(cleanup_free) char *word = last_word(name);
    const char *given = text_lines_at(text, line);
    for (uint32_t at = line; at >= 1 && line - at <= FARTHEST_HEADING; at--) {
        const char *candidate = text_lines_at(text, at);
        if (strstr(candidate, word) && (at == line || indentation(candidate) < indentation(given)))
            return at;
    }
    return line;
}

static bool closes_a_function(const char *code) {
    static const char *const closers[] = {"}", "end", "END"};
    for (size_t i = 0; i < LENGTH(closers); i++)
        if (strncmp(code, closers[i], strlen(closers[i])) == 0)
            return true;
    return false;
}

/* Braces, directives, comments and labels stand at the margin inside a function too. */
static bool keeps_no_margin(const char *code) {
    return !*code || strchr("{)#%/*", *code) || code[strlen(code) - 1] == ':';
}

struct line_range text_lines_function(const struct text_lines *text, uint32_t line,
                                      const char *name) {
    uint32_t first = find_heading(text, line, name), last = first;
    size_t margin = indentation(text_lines_at(text, first));
    for (size_t at = (size_t)first + 1; at <= text->lines.count; at++) {
        const char *whole = text_lines_at(text, at), *code = whole + indentation(whole);
        if (*code && indentation(whole) > margin)
            last = at;
        else if (closes_a_function(code))
            return (struct line_range){first, indentation(whole) == margin ? at : last};
        else if (!keeps_no_margin(code))
            break;
    }
    return (struct line_range){first, last};
}
