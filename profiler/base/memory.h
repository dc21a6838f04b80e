/* Allocation in the command. Running out of memory ends strata with a message; the profiled program
 * is another process and runs on. The agent uses nothing from base/. */
#pragma once

#include "wire/slices.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* Calls `function` with the variable's address when it leaves scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* The caller frees what these return. None returns NULL, except memory_string(NULL). */
void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
void *memory_copy(const void *bytes, size_t size); /* with a NUL after the copy */
char *memory_string(const char *text);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *memory_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* For when a library runs out of memory. */
_Noreturn void memory_exhausted(void);

/* Called, if it is set, before strata ends for lack of memory. */
extern void (*memory_last_resort)(void);

/* For CLEANUP: of a pointer to allocated memory, a descriptor or -1, and a stream or NULL. */
void cleanup_free(void *pointer_address);
void cleanup_close(const int *descriptor);
void cleanup_fclose(FILE *const *stream);
