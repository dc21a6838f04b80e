#include "report/summary.h"

#include "base/memory.h"
#include "report/views/rows.h"
#include "report/warnings.h"

#include <string.h>

enum { TOP_FUNCTIONS = 5, TOP_LINES = 3, PREFIX_WIDTH = sizeof "strata: " - 1, LOG_WIDTH = 120 };

/* The hottest function that has source to show, or NULL. */
static const struct function *worth_annotating(const struct profile *profile,
                                               const tally_array *functions) {
    for (size_t i = 0; i < functions->count && i < TOP_FUNCTIONS; i++)
        if (functions->items[i].site.file && functions->items[i].self.us)
            return &profile->recording->functions.items[functions->items[i].site.function];
    return NULL;
}

static void print_next_steps(const struct profile *profile, const tally_array *functions,
                             FILE *stream) {
    const char *path = profile->recording->path;
    CLEANUP(cleanup_free) char *operand = memory_format("%s%s", *path == '-' ? "./" : "", path);
    CLEANUP(cleanup_free) char *file = text_shell_word(operand);
    fprintf(stream, "Next: strata report %s --tree\n", file);
    const struct function *hottest = worth_annotating(profile, functions);
    if (hottest) {
        CLEANUP(cleanup_free) char *name = text_shell_word(hottest->name);
        fprintf(stream, "  or: strata annotate %s %s\n", file, name);
    }
    fprintf(stream, "  or: strata view %s\n", file);
}

static void print_answer(const struct profile *profile, const struct screen *screen) {
    CLEANUP(array_free) tally_array functions = tally_functions(profile);
    size_t shown = 0;
    while (shown < TOP_FUNCTIONS && shown < functions.count && functions.items[shown].self.samples)
        shown++;
    rows_print_total(profile, screen);
    rows_print_layers(profile, screen);
    rows_print_sites(profile, &functions, shown, screen);
    rows_print_hosted_lines(profile, TOP_LINES, screen);
    print_next_steps(profile, &functions, screen->stream);
}

static void say_answer(const struct profile *profile) {
    CLEANUP(cleanup_free) char *text = NULL;
    size_t size = 0;
    struct screen screen = screen_of(stderr);
    screen.width = screen.width == SIZE_MAX ? LOG_WIDTH : screen.width;
    screen.width -= screen.width > PREFIX_WIDTH ? PREFIX_WIDTH : 0;
    screen.stream = open_memstream(&text, &size);
    if (!screen.stream)
        memory_exhausted();
    print_answer(profile, &screen);
    fclose(screen.stream);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            error_say("%s", line);
}

struct error *summary_print_file(const char *path) {
    CLEANUP(recording_free) struct recording recording = {0};
    CLEANUP(profile_free) struct profile profile = {0};
    struct error *error = recording_read(path, &recording)
                              ?: profile_build(&recording, &(struct filter){0}, &profile);
    if (error)
        return error;
    warnings_say(&profile);
    if (profile.total.samples)
        say_answer(&profile);
    return NULL;
}
