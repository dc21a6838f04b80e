#include "symbols/object_file.h"

#include "base/memory.h"
#include "symbols/debug_info.h"

#include <stdlib.h>

struct object_file {
    struct image image;
    struct symbol_table *symbols; /* NULL until the first lookup */
    struct debug_info *debug_info;
};

struct error *object_file_open(int descriptor, const char *path, struct object_file **file) {
    *file = memory_zeroed(1, sizeof **file);
    struct error *error = image_open(&(*file)->image, descriptor, path);
    if (error) {
        object_file_close(*file);
        *file = NULL;
    }
    return error;
}

void object_file_close(struct object_file *file) {
    if (!file)
        return;
    debug_info_close(file->debug_info);
    symbol_table_free(file->symbols);
    image_close(&file->image);
    free(file);
}

const char *object_file_build_id(const struct object_file *file) {
    return file->image.build_id;
}

static void read_tables(struct object_file *file) {
    if (file->symbols)
        return;
    file->symbols = symbol_table_read(&file->image);
    file->debug_info = debug_info_open(&file->image, file->symbols);
}

size_t object_file_lookup(struct object_file *file, uint64_t address, struct code_place *places,
                          size_t limit) {
    read_tables(file);
    places[0] = (struct code_place){.symbol = symbol_table_find(file->symbols, address).name};
    return file->debug_info ? debug_info_lookup(file->debug_info, address, places, limit) : 1;
}
