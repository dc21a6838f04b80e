#include "base/error.h"

#include "base/memory.h"
#include "base/progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct error {
    char *message;
};

struct error *error_new(const char *format, ...) {
    struct error *error = memory_zeroed(1, sizeof *error);
    va_list arguments;
    va_start(arguments, format);
    error->message = memory_vformat(format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_errno(const char *format, ...) {
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(cleanup_free) char *action = memory_vformat(format, arguments);
    va_end(arguments);
    return error_new("%s: %s", action, cause);
}

const char *error_message(const struct error *error) {
    return error->message;
}

void error_free(struct error *error) {
    if (error)
        free(error->message);
    free(error);
}

void error_print(struct error *error) {
    error_say("%s", error->message);
    error_free(error);
}

void error_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(cleanup_free) char *text = memory_vformat(format, arguments);
    va_end(arguments);
    progress_hide();
    for (char *rest = text; rest;)
        fprintf(stderr, "strata: %s\n", strsep(&rest, "\n"));
    progress_resume();
}
