#include "symbols/source_paths.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Drops `.` and `name/..` without asking the file system. */
static char *tidy(const char *path) {
    char *result = memory_zeroed(strlen(path) + 2, 1), *end = result;
    if (*path == '/')
        *end++ = '/';
    const char *floor = end; /* what is before it cannot be undone by `..` */
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool goes_up = length == 2 && path[0] == '.' && path[1] == '.';
        if (goes_up && end > floor) {
            for (end--; end > floor && end[-1] != '/';)
                end--;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            end = mempcpy(end, path, length);
            *end++ = '/';
            floor = goes_up ? end : floor;
        }
    }
    end[end > result ? -1 : 0] = '\0';
    return result;
}

static char *resolve(const char *directory, const char *name) {
    /* libdw has already joined the directory to the names of files that lie right in it. That
     * shows when it is relative, as in a distribution's packages. */
    size_t length = directory ? strlen(directory) : 0;
    bool whole =
        *name == '/' || !length || (strncmp(name, directory, length) == 0 && name[length] == '/');
    CLEANUP(cleanup_free)
    char *path = whole ? memory_string(name) : memory_format("%s/%s", directory, name);

    /* `..` after a symbolic link does not lead back: /lib/../include is /usr/include. */
    char *real = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
    return real ? real : tidy(path);
}

const char *source_paths_of_unit(struct source_paths *paths, Dwarf_Die *unit, size_t index) {
    Dwarf_Files *files;
    const char *name =
        dwarf_getsrcfiles(unit, &files, NULL) == 0 ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
    if (!name)
        return NULL;
    uint64_t *path = table_insert(&paths->known, &name, sizeof name);
    if (!*path && *basename(name) != '<') { /* as in <built-in> */
        Dwarf_Attribute directory;
        *path = (uintptr_t)resolve(
            dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &directory)), name);
    }
    return (const char *)*path;
}

/* dwarf_decl_file would do, but that it takes file 0 for none, as it was before DWARF 5. */
const char *source_paths_of_die(struct source_paths *paths, Dwarf_Die *die, int attribute) {
    Dwarf_Attribute found;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) != 0 ||
        !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5))
        return NULL;
    return source_paths_of_unit(paths, &unit, index);
}

void source_paths_free(struct source_paths *paths) {
    for (size_t i = 0; i < paths->known.entries.count; i++)
        free((char *)paths->known.entries.items[i].value);
    table_free(&paths->known);
}
