#include "runtimes/jvm/java_sources.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROJECT_DEPTH = 4 }; /* Gradle's classes are in build/classes/java/main */

static const char *const source_folders[] = {"src/main/java", "src/test/java", "src/main/kotlin",
                                             "src/main/scala", "src"};

/* Allocated; NULL if nothing is there. */
static char *resolve(const char *folder, const char *path) {
    CLEANUP(cleanup_free)
    char *joined = *path == '/' ? memory_string(path) : memory_format("%s/%s", folder, path);
    return realpath(joined, NULL);
}

static void add_place(struct java_sources *sources, const char *folder, const char *path) {
    CLEANUP(cleanup_free) char *place = resolve(folder, path);
    if (place)
        keeper_add_place(sources->keeper, place);
}

/* Cuts the last part off an absolute path, unless that would leave the root. */
static bool go_up(char *path) {
    char *slash = strrchr(path, '/');
    if (slash <= path)
        return false;
    *slash = '\0';
    return true;
}

static void add_folder(struct java_sources *sources, const char *folder) {
    for (size_t i = 0; i < sources->folders.count; i++)
        if (strcmp(sources->folders.items[i], folder) == 0)
            return;
    array_push(&sources->folders, memory_string(folder));
    keeper_add_place(sources->keeper, folder);
    CLEANUP(cleanup_free) char *project = memory_string(folder);
    for (int depth = 0; depth <= PROJECT_DEPTH && (depth == 0 || go_up(project)); depth++)
        for (size_t i = 0; i < LENGTH(source_folders); i++)
            add_place(sources, project, source_folders[i]);
}

/* A folder of classes, a jar, or a source file that is run as it is. */
static void add_entry(struct java_sources *sources, const char *directory, const char *entry) {
    CLEANUP(cleanup_free) char *path = resolve(directory, entry);
    if (!path)
        return;
    bool is_jar = fnmatch("*.jar", path, 0) == 0;
    if (is_jar) {
        int stem = (int)(strlen(path) - strlen(".jar"));
        CLEANUP(cleanup_free) char *companion = memory_format("%.*s-sources.jar", stem, path);
        add_place(sources, directory, companion);
        if (!sources->jar)
            sources->jar = memory_string(path);
    }
    if (is_jar || fnmatch("*.java", path, 0) == 0)
        go_up(path);
    add_folder(sources, path);
}

static void add_class_path(struct java_sources *sources, const char *directory, const char *list) {
    CLEANUP(cleanup_free) char *copy = memory_string(list);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));)
        add_entry(sources, directory, entry);
}

/* The list of paths in an argument, or NULL. */
static const char *class_path_in(const char *argument, const char *previous) {
    static const char *const options[] = {"-cp",  "-classpath", "--class-path",
                                          "-jar", "-p",         "--module-path"};
    for (size_t i = 0; i < LENGTH(options); i++) {
        size_t length = strlen(options[i]);
        if (strcmp(previous, options[i]) == 0)
            return argument;
        if (strncmp(argument, options[i], length) == 0 && argument[length] == '=')
            return argument + length + 1;
    }
    return fnmatch("*.java", argument, 0) == 0 && fnmatch("*.java", previous, 0) != 0 ? argument
                                                                                      : NULL;
}

/* Allocated, or NULL. As it starts, HotSpot steps into the folder of its counters for a moment. */
static char *working_directory(uint32_t pid) {
    enum { TRIES = 100, PAUSE_US = 2000 };
    CLEANUP(cleanup_free) char *link = memory_format("/proc/%u/cwd", pid);
    for (int try = 0; try < TRIES; try++, usleep(PAUSE_US)) {
        char *directory = realpath(link, NULL);
        if (!directory || fnmatch("hsperfdata_*", basename(directory), 0) != 0)
            return directory;
        free(directory);
    }
    return NULL;
}

void java_sources_add_jvm(struct java_sources *sources, const struct process *process,
                          const char *libjvm_path) {
    CLEANUP(cleanup_free) char *directory = working_directory(process->pid) ?: realpath(".", NULL);
    CLEANUP(cleanup_free) char *libraries = memory_string(libjvm_path);
    if (!directory || !go_up(libraries))
        return;
    for (size_t i = 1; i < process->argument_count; i++)
        add_class_path(sources, directory,
                       class_path_in(process->arguments[i], process->arguments[i - 1]));
    add_class_path(sources, directory, getenv("CLASSPATH"));
    add_folder(sources, directory);
    add_place(sources, libraries, "../src.zip");
    add_place(sources, libraries, "../../../../src.zip"); /* JDK 8 */
}

static bool declares_package(const char *file, const char *path, const char *name) {
    CLEANUP(cleanup_free)
    char *declaration = memory_format("package %.*s", (int)(name - path - 1), path);
    for (char *slash; (slash = strchr(declaration, '/'));)
        *slash = '.';
    CLEANUP(source_file_free) struct source_file source;
    error_free(source_finder_read(&(struct source_finder){0}, file, &source));
    const char *found = source.text ? strstr(source.text, declaration) : NULL;
    return found && strchr("; \n", found[strlen(declaration)]);
}

/* A small program often has a package but no folders for it. Returns an allocated path, or NULL. */
static char *find_without_folders(const struct java_sources *sources, const char *path) {
    const char *name = basename(path);
    for (size_t i = 0; name > path && i < sources->folders.count; i++) {
        char *file = resolve(sources->folders.items[i], name);
        if (file && declares_package(file, path, name))
            return file;
        free(file);
    }
    return NULL;
}

/* The allocated path of what the source was compiled to, or NULL. */
static char *find_product(const struct java_sources *sources, const char *path) {
    const char *extension = strrchr(path, '.');
    CLEANUP(cleanup_free)
    char *class_file = memory_format("%.*s.class", extension ? (int)(extension - path) : 0, path);
    char *found = NULL;
    for (size_t i = 0; !found && i < sources->folders.count; i++)
        found = resolve(sources->folders.items[i], class_file);
    return found ?: memory_string(sources->jar);
}

uint32_t java_sources_file(struct java_sources *sources, const char *path) {
    uint64_t *id = table_insert(&sources->ids, path, strlen(path) + 1);
    if (!*id && *path) {
        CLEANUP(cleanup_free) char *elsewhere = find_without_folders(sources, path);
        CLEANUP(cleanup_free) char *compiled = find_product(sources, path);
        struct product product = {compiled, compiled ? keeper_modified_ns(compiled) : 0};
        *id = keeper_file(sources->keeper, elsewhere ?: path, &product);
    }
    return (uint32_t)*id;
}

void java_sources_free(struct java_sources *sources) {
    for (size_t i = 0; i < sources->folders.count; i++)
        free(sources->folders.items[i]);
    array_free(&sources->folders);
    free(sources->jar);
    table_free(&sources->ids);
}
