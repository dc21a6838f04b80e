#include "base/memory.h"
#include "cli/run.h"
#include "cli/verbs.h"
#include "cli/wishes.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How often a thread looks whether it should join or leave the trace, in a second of its CPU time.
 */
enum { TICKS_IF_PAUSED = 1000, TICKS_OTHERWISE = 250 };

static const char about[] =
    "Runs a command, and counts every instruction, block and call of all its threads and\n"
    "children. Outside the region of --in or of markers, the command runs at its own\n"
    "speed. It keeps its input, output and terminal, and strata ends as it did.";

static const char examples[] = "  strata trace -- ./app\n"
                               "  strata trace --cache --in solve -- ./app\n"
                               "  strata trace --memory --start-paused -- ./app\n";

/* A whole number, in which K, M and G count in 1024s. Returns 0 if there is none. */
static uint64_t read_size(const char **text) {
    char *end;
    errno = 0;
    uint64_t size = isdigit((unsigned char)**text) ? strtoull(*text, &end, 10) : 0;
    if (!size || errno || size > UINT64_C(1) << 33)
        return 0;
    const char *units = "KMG", *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    *text = end + (unit != NULL);
    *text += unit && **text == 'i';
    *text += **text == 'B';
    return unit ? size << 10 * (unit - units + 1) : size;
}

static bool is_sound(struct cache_shape shape) {
    return shape.line >= 16 && shape.line <= 4096 && !(shape.line & (shape.line - 1)) &&
           shape.ways && shape.size && shape.size % ((uint64_t)shape.ways * shape.line) == 0;
}

static struct cache_shape read_shape(const struct usage *usage, const char *option,
                                     const char *text) {
    uint32_t numbers[3] = {0};
    const char *at = text;
    for (size_t i = 0; i < LENGTH(numbers) && (!i || *at == ','); i++) {
        at += i > 0;
        uint64_t number = read_size(&at);
        numbers[i] = number <= 1 << 30 ? (uint32_t)number : 0;
    }
    struct cache_shape shape = {numbers[0], numbers[1], numbers[2]};
    if (*at || !is_sound(shape))
        options_refuse(usage,
                       "%s takes SIZE,WAYS,LINE as in 32768,8,64, not %s. The line is a power of "
                       "two from 16 to 4096, and the size a multiple of WAYS times LINE, up to 1G",
                       option, text);
    return shape;
}

static void read_cache_file(int index, const char *name, char text[32]) {
    CLEANUP(cleanup_free)
    char *path = memory_format("/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    CLEANUP(cleanup_fclose) FILE *file = fopen(path, "re");
    if (!file || !fgets(text, 32, file))
        *text = '\0';
}

static uint32_t read_cache_number(int index, const char *name) {
    char text[32];
    read_cache_file(index, name, text);
    return (uint32_t)read_size(&(const char *){text});
}

/* The kernel lists the levels in order. Where it does not, these are common shapes. */
static void find_own_shapes(struct cache_shape shapes[CACHE_LEVELS]) {
    shapes[CACHE_I1] = shapes[CACHE_D1] = (struct cache_shape){32 << 10, 8, 64};
    shapes[CACHE_LL] = (struct cache_shape){8 << 20, 16, 64};
    for (int index = 0, level; (level = (int)read_cache_number(index, "level")); index++) {
        char type[32];
        read_cache_file(index, "type", type);
        struct cache_shape shape = {read_cache_number(index, "size"),
                                    read_cache_number(index, "ways_of_associativity"),
                                    read_cache_number(index, "coherency_line_size")};
        if (is_sound(shape))
            shapes[level > 1 ? CACHE_LL : *type == 'I' ? CACHE_I1 : CACHE_D1] = shape;
    }
}

static void choose_shapes(const struct usage *usage, const char *const given[CACHE_LEVELS],
                          struct trace_wishes *trace) {
    static const char *const options[CACHE_LEVELS] = {"--I1", "--D1", "--LL"};
    if (trace->cache)
        find_own_shapes(trace->shapes);
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        if (given[i] && !trace->cache)
            options_refuse(usage, "%s shapes a simulated cache, and needs --cache", options[i]);
        if (given[i])
            trace->shapes[i] = read_shape(usage, options[i], given[i]);
    }
}

static void choose_limit(const struct usage *usage, const char *given, struct trace_wishes *trace) {
    const char *rest = given ?: "256M";
    trace->log_bytes = read_size(&rest);
    if (given && !trace->memory)
        options_refuse(usage,
                       "--max-size limits the log of --memory. Counts do not grow with time");
    if (*rest || trace->log_bytes < 1000 || trace->log_bytes > UINT64_C(2) << 30)
        options_refuse(usage, "--max-size takes 1000 to 2G bytes, as in 500000 or 64M, not %s",
                       given);
}

int verb_trace(int argc, char **argv) {
    const char *path = NULL, *max_size = NULL, *shapes[CACHE_LEVELS] = {0};
    bool quiet = false, no_source = false;
    CLEANUP(wishes_free) struct wishes wishes = {.steering.trace.on = true};
    struct trace_wishes *trace = &wishes.steering.trace;
    const struct verb_option options[] = {
        {"output", "FILE", "Write to FILE, replacing it (default: PROGRAM-DATE-TIME.strata)",
         .value = &path, .letter = 'o'},
        WISHES_REGION_OPTIONS(wishes),
        {"memory", NULL, "Log each execution of each block, with its reads and writes",
         .flag = &trace->memory},
        {"max-size", "BYTES", "Stop tracing when that log has this size (default: 256M)",
         .value = &max_size},
        {"cache", NULL, "Simulate the processor's caches", .flag = &trace->cache},
        {"I1", "SIZE,WAYS,LINE", "The first cache for code (default: this machine's)",
         .value = &shapes[CACHE_I1]},
        {"D1", "SIZE,WAYS,LINE", "The first cache for data", .value = &shapes[CACHE_D1]},
        {"LL", "SIZE,WAYS,LINE", "The last cache", .value = &shapes[CACHE_LL]},
        {"no-source", NULL, "Keep source text out of the recording", .flag = &no_source},
        {"quiet", NULL, "Leave the summary and its warnings to `report`", .flag = &quiet,
         .letter = 'q'},
    };
    const struct usage usage = {"trace", "[--] COMMAND [ARGUMENT]...",
                                1,       WORDS_OF_A_COMMAND,
                                about,   examples,
                                options, LENGTH(options)};
    CLEANUP(array_free) word_array command = options_parse(&usage, argc, argv, NULL);
    array_push(&command, NULL);
    choose_shapes(&usage, shapes, trace);
    choose_limit(&usage, max_size, trace);
    struct collect_options collect = {
        .command = (char *const *)command.items,
        .frequency = wishes.start_paused ? TICKS_IF_PAUSED : TICKS_OTHERWISE,
        .no_source = no_source,
    };
    wishes_grant(&wishes, &usage, &collect);
    return run_command(&collect, path, quiet);
}
