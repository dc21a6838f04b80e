/* As much of the JVM Tool Interface as the agent uses, without the JDK's headers. */
#pragma once

#include "runtimes/jvm/agent/jni.h"

#include <stdbool.h>
#include <stddef.h>

typedef void *const *jvm_tool;

struct tool_events {
    /* May set `new_bytes` to a class file from tool_allocate. The class's name may be NULL. */
    void (*class_file)(jvm_tool *tool, jni_env *env, void *redefined, void *loader,
                       const char *name, void *domain, int32_t size, const uint8_t *bytes,
                       int32_t *new_size, uint8_t **new_bytes);
    void (*class_prepared)(jvm_tool *tool, jni_env *env, void *thread, void *class);
    void (*native_bound)(jvm_tool *tool, jni_env *env, void *thread, void *method, void *address,
                         void **new_address);
};

/* In a JVM that is running. Events that are NULL stay off. Returns false if the JVM refuses. */
bool tool_start(void *vm, const struct tool_events *events);

void *tool_allocate(size_t size);
void tool_free(const void *pointer_address); /* for the cleanup attribute */
#define TOOL_OWNED __attribute__((cleanup(tool_free)))

/* What these return is to be freed. Classes are local references. */
void **tool_loaded_classes(int32_t *count);
void **tool_methods(void *class, int32_t *count); /* none before the class is prepared */
char *tool_class_descriptor(void *class);         /* Ljava/lang/String; */
char *tool_method_name(void *method, char **descriptor);

void *tool_class_of(void *method);
bool tool_is_native(void *method);
bool tool_is_jdks(jni_env *env, void *class);

/* Has the class's file go through the event again. */
bool tool_retransform(void *class);
