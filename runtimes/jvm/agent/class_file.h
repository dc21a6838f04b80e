/* Rewrites a class file, so that chosen methods begin by calling CLASS_FILE_MARK. See chapter 4 of
 * the Java Virtual Machine Specification. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A static native method without parameters. Every class loader can see its package. */
#define CLASS_FILE_MARK_CLASS "java/lang/StrataMark"
#define CLASS_FILE_MARK "entered"

/* The file of that class. */
extern const char class_file_of_mark[];
extern const size_t class_file_of_mark_size;

/* The name does not end with a NUL. */
typedef bool method_chooser(const void *context, const char *name, size_t length);

/* How large the result can be, and how many words of scratch memory it takes. */
size_t class_file_room(size_t size);
enum { CLASS_FILE_SCRATCH_WORDS = 65536 };

struct class_rewrite {
    const uint8_t *bytes;
    size_t size;
    method_chooser *is_chosen;
    const void *context;
    uint32_t *scratch;
    uint8_t *result;
    bool has_chosen; /* gets set if any method was */
};

/* Returns the result's size; or 0 if the file is malformed, or would pass one of the format's
 * limits.
 */
size_t class_file_mark_entries(struct class_rewrite *rewrite);
