#include "base/memory.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void (*memory_last_resort)(void);

void memory_exhausted(void) {
    fputs("strata: out of memory\n", stderr);
    if (memory_last_resort)
        memory_last_resort();
    _exit(STATUS_OWN_FAILURE);
}

static void *checked(void *block) {
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, count ? count : 1, size));
}

void *memory_copy(const void *bytes, size_t size) {
    char *copy = checked(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *memory_string(const char *text) {
    return text ? checked(strdup(text)) : NULL;
}

char *memory_vformat(const char *format, va_list arguments) {
    char *text;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void cleanup_free(void *pointer_address) {
    free(*(void **)pointer_address);
}

void cleanup_close(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

void cleanup_fclose(FILE *const *stream) {
    if (*stream)
        fclose(*stream);
}
