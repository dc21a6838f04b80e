#include "report/exports/export.h"
#include "base/memory.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/verbs.h"

#include <unistd.h>

static const char about[] =
    "Writes a recording in another tool's format. Without FILE, reads the newest\n"
    "recording in this folder.\n"
    "\n"
    "Formats:\n"
    "  folded                A line for each stack, for flame graph scripts and grep\n"
    "  html                  One page to explore, which needs no network\n"
    "  callgrind             For KCachegrind and callgrind_annotate\n"
    "  pprof                 For `go tool pprof`, Pyroscope and Parca\n"
    "  speedscope            For speedscope\n"
    "  firefox               For the Firefox Profiler";

static const char examples[] = "  strata export --format folded --unit us --lines\n"
                               "  strata export --format callgrind -o callgrind.out\n";

static const struct format {
    const char *name;
    exporter *write;
    bool suits_terminal;
} formats[] = {
    {"folded", export_folded, true},         {"html", export_html, false},
    {"callgrind", export_callgrind, true},   {"pprof", export_pprof, false},
    {"speedscope", export_speedscope, true}, {"firefox", export_firefox, true},
};

struct request {
    const char *path, *output;
    struct filter filter;
    const struct format *format;
    struct export_options options;
};

static const struct format *choose_format(const struct usage *usage, const char *name) {
    const char *names[LENGTH(formats)];
    for (size_t i = 0; i < LENGTH(formats); i++)
        names[i] = formats[i].name;
    return &formats[options_choice(usage, "--format", name, names, LENGTH(names))];
}

static struct request parse_request(int argc, char **argv) {
    static const char *const units[] = {"samples", "us"};
    struct request request = {0};
    const char *format = NULL, *unit = units[0];
    const struct verb_option options[] = {
        {"format", "FORMAT", "One of the above", .value = &format},
        {"output", "OUT", "Write this file, not stdout", .value = &request.output, .letter = 'o'},
        {"unit", "samples|us", "What folded stacks are weighed in (samples)", .value = &unit},
        {"lines", NULL, "Make a frame of each line, in folded and speedscope",
         .flag = &request.options.lines},
    };
    const struct usage usage = {"export", "[FILE]", 0,       1,
                                about,    examples, options, LENGTH(options)};
    CLEANUP(array_free) word_array files = options_parse(&usage, argc, argv, &request.filter);
    request.path = files.count ? files.items[0] : NULL;
    request.format = choose_format(&usage, format);
    request.options.microseconds = options_choice(&usage, "--unit", unit, units, LENGTH(units));
    if (!request.output && !request.format->suits_terminal && isatty(STDOUT_FILENO))
        options_refuse(&usage, "%s is not for a terminal. Name a file with -o.", format);
    return request;
}

static struct error *export(const struct request *request) {
    CLEANUP(input_close) struct input input = {0};
    FILE *stream;
    struct error *error = input_open(request->path, &request->filter, &input)
                              ?: output_open(request->output, &stream);
    if (error)
        return error;
    request->format->write(&input.profile, &request->options, stream);
    return output_close(request->output, stream);
}

int verb_export(int argc, char **argv) {
    struct request request = parse_request(argc, argv);
    return output_status(export(&request));
}
