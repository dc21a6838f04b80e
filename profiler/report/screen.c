#include "report/screen.h"

#include "base/memory.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static size_t width_of(int descriptor) {
    unsigned long columns = strtoul(getenv("COLUMNS") ?: "", NULL, 10);
    if (columns > 0)
        return columns;
    struct winsize size;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SIZE_MAX;
}

struct screen screen_of(FILE *stream) {
    bool unwanted = *(getenv("NO_COLOR") ?: "") || strcmp(getenv("TERM") ?: "", "dumb") == 0;
    return (struct screen){stream, width_of(fileno(stream)), isatty(fileno(stream)) && !unwanted};
}

void screen_put(const struct screen *screen, const char *style, const char *text) {
    if (screen->colour && *style && *text)
        fprintf(screen->stream, "\033[%sm%s\033[0m", style, text);
    else
        fputs(text, screen->stream);
}

void screen_line(const struct screen *screen, const char *style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(cleanup_free) char *text = memory_vformat(format, arguments);
    va_end(arguments);
    CLEANUP(cleanup_free) char *printable = text_printable(text);
    CLEANUP(cleanup_free) char *fitted = text_shorten(printable, screen->width);
    screen_put(screen, style, fitted);
    fputc('\n', screen->stream);
}
