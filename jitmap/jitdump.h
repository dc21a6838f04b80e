/* The layout of a jitdump file, after tools/perf/Documentation/jitdump-specification.txt in Linux.
 * Not part of the library's interface. */
#pragma once

#include "map.h"

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_FLAG_TICKS = 1 };
enum { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_LINES };

struct jitdump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct jitdump_record {
    uint32_t kind, size;
    uint64_t time;
};

struct jitdump_load { /* then the name, a NUL and the code */
    uint32_t pid, tid;
    uint64_t mapped_address, address, size, index;
};

struct jitdump_move {
    uint32_t pid, tid;
    uint64_t mapped_address, old_address, new_address, size, index;
};

struct jitdump_lines { /* then the rows */
    uint64_t address, row_count;
};

struct jitdump_row { /* then the file's name and a NUL */
    uint64_t address;
    uint32_t line, column;
};

/* Gives `place` the lines in the body of a JITDUMP_LINES record, unless they make no sense. */
int jitdump_read_lines(struct jitmap *map, const char *body, size_t size, bool from_v8,
                       struct jitmap_place *place);
