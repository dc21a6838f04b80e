/* Writes the data that profile.d.ts describes. Two profiles share one set of tables. */
#include "report/page/page.h"

#include "base/memory.h"
#include "report/exports/export.h"
#include "report/exports/timelines.h"
#include "report/layers.h"
#include "report/text.h"
#include "report/warnings.h"

#include <inttypes.h>
#include <string.h>

extern const char page_head[], page_tail[];

/* Samples are summed within this many slices of the run, which bounds the size of the page. */
enum { SLICE_LIMIT = 2000, SHORTEST_SLICE_US = 1000 };

struct page {
    FILE *stream;
    bool is_diff;
    json_t *files, *functions, *frames;
    struct table function_numbers, frame_numbers;
    struct tree stacks; /* its keys are indexes into `frames` */
};

/* A < can only be in a string, where its escape keeps a name from ending the script element. */
static int write_escaped(const char *text, size_t size, void *stream) {
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs_unlocked("\\u003c", stream);
        else
            fputc_unlocked(text[i], stream);
    }
    return 0;
}

/* Writes an object's members, each followed by a comma, and releases it. */
static void write_members(struct page *page, json_t *object) {
    json_dump_callback(object, write_escaped, page->stream, JSON_COMPACT | JSON_EMBED);
    fputc(',', page->stream);
    json_decref(object);
}

static uint32_t add_function(struct page *page, const struct recording *recording, uint32_t id) {
    const struct function *function = &recording->functions.items[id];
    uint32_t number;
    bool is_new = page->is_diff ? table_number(&page->function_numbers, function->name,
                                               strlen(function->name), &number)
                                : table_number(&page->function_numbers, &id, sizeof id, &number);
    if (is_new) {
        const char *path = function->file ? recording->files.items[function->file]
                                          : recording->objects.items[function->object].path;
        json_array_append_new(page->functions,
                              json_pack("{so so si so}", "name", text_json(function->name),
                                        "signature", text_json(function->signature), "layer",
                                        (int)function->layer, "where",
                                        text_json(text_file_name(path))));
    }
    return number;
}

/* Returns the file's index, or -1 for none. Only files that are in use bring their source. */
static int add_file(struct page *page, const struct recording *recording, uint32_t id, int *known) {
    if (id && !known[id]) {
        const struct source *source = &recording->sources.items[id];
        json_array_append_new(page->files,
                              json_pack("{so so so}", "path", text_json(recording->files.items[id]),
                                        "text", text_json(source->text), "remark",
                                        text_json(source->remark)));
        known[id] = (int)json_array_size(page->files);
    }
    return known[id] - 1;
}

/* Returns the page's stack for each node of the profile. */
static uint32_t *add_stacks(struct page *page, const struct profile *profile) {
    const struct recording *recording = profile->recording;
    uint32_t *stack_of = memory_zeroed(profile->stacks.nodes.count, sizeof *stack_of);
    CLEANUP(cleanup_free)
    int *known_files = memory_zeroed(recording->files.count, sizeof *known_files);
    for (uint32_t node = 0; (node = tree_next(&profile->stacks, node));) {
        const struct frame *frame = profile_frame(profile, node);
        int key[] = {(int)add_function(page, recording, frame->function),
                     add_file(page, recording, frame->file, known_files), (int)frame->line,
                     (frame->flags & FRAME_PLUMBING) != 0};
        uint32_t number;
        if (table_number(&page->frame_numbers, key, sizeof key, &number))
            json_array_append_new(page->frames,
                                  json_pack("{si si si sb}", "func", key[0], "file", key[1], "line",
                                            key[2], "plumbing", key[3]));
        stack_of[node] =
            tree_child(&page->stacks, stack_of[profile->stacks.nodes.items[node].parent], number);
    }
    return stack_of;
}

struct cell {
    uint32_t slice, stack;
    struct cost cost;
};

/* `last_cell` is scratch space, by stack. */
static void write_cells(struct page *page, const struct timeline *timeline,
                        const uint32_t *stack_of, uint64_t slice_us, size_t *last_cell) {
    CLEANUP(array_free) ARRAY(struct cell) cells = {0};
    array_reserve(&cells, 1);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct sample *sample = &timeline->samples[i];
        uint32_t slice = (uint32_t)(sample->time_ns / 1000 / slice_us),
                 stack = stack_of[sample->stack];
        size_t at = last_cell[stack];
        if (at >= cells.count || cells.items[at].slice != slice || cells.items[at].stack != stack) {
            at = last_cell[stack] = cells.count;
            array_push(&cells, (struct cell){.slice = slice, .stack = stack});
        }
        cost_add(&cells.items[at].cost, (struct cost){sample->weight_us, 1});
    }
    fputs("\"cells\":[", page->stream);
    for (size_t i = 0; i < cells.count; i++) {
        const struct cell *cell = &cells.items[i];
        fprintf(page->stream, "%s%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64, i ? "," : "",
                cell->slice - (i ? cell[-1].slice : 0), cell->stack, cell->cost.us,
                cell->cost.samples);
    }
    fputc(']', page->stream);
}

static void write_threads(struct page *page, const struct profile *profile, uint64_t slice_us) {
    const struct recording *recording = profile->recording;
    CLEANUP(cleanup_free) uint32_t *stack_of = add_stacks(page, profile);
    CLEANUP(cleanup_free)
    size_t *last_cell = memory_zeroed(page->stacks.nodes.count, sizeof *last_cell);
    CLEANUP(timelines_free) timeline_array timelines = timelines_of(profile);
    fputs("\"threads\":[", page->stream);
    for (size_t i = 0; i < timelines.count; i++) {
        const struct thread *thread = &recording->threads.items[timelines.items[i].thread];
        const struct process *process = &recording->processes.items[thread->process];
        fputs(i ? ",\n{" : "\n{", page->stream);
        write_members(page,
                      json_pack("{so sI so sI sI}", "name", text_json(thread->name), "tid",
                                (json_int_t)thread->tid, "program", text_json(process->name), "pid",
                                (json_int_t)process->pid, "process", (json_int_t)thread->process));
        write_cells(page, &timelines.items[i], stack_of, slice_us, last_cell);
        fputc('}', page->stream);
    }
    fputc(']', page->stream);
}

static void write_run(struct page *page, const char *key, const struct profile *profile) {
    const struct recording *recording = profile->recording;
    const struct run *run = &recording->run;
    uint64_t duration_us = recording->duration_ns / 1000, slice_us = duration_us / SLICE_LIMIT + 1;
    slice_us = slice_us > SHORTEST_SLICE_US ? slice_us : SHORTEST_SLICE_US;
    CLEANUP(cleanup_free) char *command = text_shell_line(run->arguments, run->argument_count);
    CLEANUP(cleanup_free) char *filter = filter_text(&profile->filter);
    fprintf(page->stream, "\"%s\":{", key);
    write_members(page, json_pack("{ss ss so sI sI}", "command", command, "filter", filter,
                                  "warnings", warnings_json(profile), "durationUs",
                                  (json_int_t)duration_us, "sliceUs", (json_int_t)slice_us));

    /* The page hides plumbing itself, so that a switch can bring it back. */
    struct filter with_plumbing = profile->filter;
    with_plumbing.all_frames = true;
    CLEANUP(profile_free) struct profile whole = {0};
    error_free(profile_build(recording, &with_plumbing, &whole)); /* this filter worked before */
    write_threads(page, &whole, slice_us);
    fputs("},\n", page->stream);
}

static void write_stacks(const struct page *page) {
    fputs("\"stacks\":[0,0", page->stream);
    for (uint32_t id = 1; id < page->stacks.nodes.count; id++) {
        const struct node *node = &page->stacks.nodes.items[id];
        fprintf(page->stream, ",%" PRIu32 ",%" PRIu32, id - node->parent, node->key);
    }
    fputc(']', page->stream);
}

void page_write(const struct profile *profile, const struct profile *before, FILE *stream) {
    struct page page = {.stream = stream,
                        .is_diff = before,
                        .files = json_array(),
                        .functions = json_array(),
                        .frames = json_array(),
                        .stacks = tree_new()};
    json_t *layers = json_array();
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        json_array_append_new(layers, json_string(layer_name(layer)));

    fputs(page_head, stream);
    fputc('{', stream);
    write_run(&page, "run", profile);
    if (before)
        write_run(&page, "before", before);
    write_members(&page, json_pack("{sb so so so so}", "showPlumbing", profile->filter.all_frames,
                                   "layers", layers, "files", page.files, "functions",
                                   page.functions, "frames", page.frames));
    write_stacks(&page);
    fputc('}', stream);
    fputs(page_tail, stream);

    table_free(&page.function_numbers);
    table_free(&page.frame_numbers);
    tree_free(&page.stacks);
}

void export_html(const struct profile *profile, const struct export_options *options,
                 FILE *stream) {
    (void)options;
    page_write(profile, NULL, stream);
}
