/* The line tables of a jitdump file, which V8 gets wrong in two ways.
 *
 * It adds the size of an ELF header to every address, to suit the files that `perf inject` makes.
 *
 * In Node 20 it writes each file name from memory that it has freed. The length is right, but the
 * bytes are noise, NULs among them. The name of the code ends in `script:line:column`, though,
 * which gives both the file and the distance from row to row. */
#include "jitdump.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { V8_ADDRESS_SHIFT = 0x40, RECORD_ALIGNMENT = 8 };

struct rows {
    const char *bytes;
    size_t size, count;
    uint64_t base;    /* the address that stands for the code's first byte */
    const char *file; /* if not NULL, what every row's file name should have been */
};

/* Where `:line:column` starts in a name, or NULL. */
static const char *position_suffix(const char *name) {
    const char *at = name + strlen(name);
    for (int numbers = 0; numbers < 2; numbers++) {
        while (at > name && isdigit((unsigned char)at[-1]))
            at--;
        if (at == name || *--at != ':')
            return NULL;
    }
    return at;
}

/* The script in `JS:*sieve /my files/sieve.js:3:14`, if the rows are sized for that name but do not
 * hold it. Any space may be the one that the script follows. */
static const char *garbled_script(const struct rows *rows, const char *name, size_t *length) {
    const char *end = position_suffix(name);
    for (const char *space = name; end && (space = memchr(space, ' ', end - space));) {
        *length = end - ++space;
        size_t size = rows->count * (sizeof(struct jitdump_row) + *length + 1);
        if (size <= rows->size && rows->size - size < RECORD_ALIGNMENT)
            return memcmp(rows->bytes + sizeof(struct jitdump_row), space, *length) ? space : NULL;
    }
    return NULL;
}

/* Returns -EINVAL if the rows overrun their record or the code. */
static int read_rows(struct jitmap *map, const struct rows *rows, uint64_t code_size,
                     struct jitmap_line *lines) {
    const char *at = rows->bytes, *end = at + rows->size, *file = rows->file;
    for (size_t i = 0; i < rows->count; i++) {
        struct jitdump_row row;
        if ((size_t)(end - at) <= sizeof row)
            return -EINVAL;
        memcpy(&row, at, sizeof row);
        at += sizeof row;
        size_t length = rows->file ? strlen(rows->file) : strnlen(at, end - at);
        if (length >= (size_t)(end - at) || row.address - rows->base > code_size)
            return -EINVAL;
        bool same_file = rows->file || (file && (!strcmp(at, file) || !strcmp(at, "\xff")));
        if (!same_file)
            file = jitmap_copy(map, at, length);
        if (!file)
            return -ENOMEM;
        lines[i] = (struct jitmap_line){row.address - rows->base, file, row.line};
        at += length + 1;
    }
    return 0;
}

static int compare_lines(const void *left, const void *right) {
    const struct jitmap_line *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool is_sorted(const struct jitmap_line *lines, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (lines[i].offset < lines[i - 1].offset)
            return false;
    return true;
}

int jitdump_read_lines(struct jitmap *map, const char *body, size_t size, bool from_v8,
                       struct jitmap_place *place) {
    struct jitdump_lines header;
    memcpy(&header, body, sizeof header);
    struct rows rows = {body + sizeof header, size - sizeof header, header.row_count,
                        .base = place->start + (from_v8 ? V8_ADDRESS_SHIFT : 0)};
    if (!rows.count || rows.count > rows.size / sizeof(struct jitdump_row))
        return 0;

    size_t length;
    const char *script = from_v8 ? garbled_script(&rows, place->name, &length) : NULL;
    if (script)
        rows.file = jitmap_copy(map, script, length);
    struct jitmap_line *lines = jitmap_allocate(map, rows.count * sizeof *lines);
    if (!lines || (script && !rows.file))
        return -ENOMEM;
    int status = read_rows(map, &rows, place->size, lines);
    if (status)
        return status == -EINVAL ? 0 : status;
    if (!is_sorted(lines, rows.count)) /* qsort may reorder the rows of one address */
        qsort(lines, rows.count, sizeof *lines, compare_lines);
    place->lines = lines;
    place->line_count = rows.count;
    return 0;
}
