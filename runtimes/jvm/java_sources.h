/* Finds Java sources. A class file names its source only by package and file name, so the places
 * to look come from the JVM's command line: beside the classes, in the usual source folders of the
 * project around them, in a -sources.jar, and in the JDK's src.zip. */
#pragma once

#include "base/table.h"
#include "collect/keeper.h"

/* Starts zeroed, but for the keeper. */
struct java_sources {
    struct keeper *keeper;
    ARRAY(char *) folders; /* those of classes and of named source files, and the working one */
    char *jar;             /* the first on a class path, or NULL */
    struct table ids;      /* by path */
};

void java_sources_add_jvm(struct java_sources *sources, const struct process *process,
                          const char *libjvm_path);

/* As keeper_file, for a path such as `java/util/HashMap.java`. */
uint32_t java_sources_file(struct java_sources *sources, const char *path);

void java_sources_free(struct java_sources *sources);
