/* JSON Lines: one for each execution of a block, with its reads and its writes. There are millions,
 * so what a line has in common with others is turned into JSON only once. */
#include "base/memory.h"
#include "report/exports/export.h"
#include "report/views/rows.h"

#include <inttypes.h>
#include <stdlib.h>

struct lines {
    const struct profile *profile;
    FILE *stream;
    char **blocks, **variables; /* by id: their members, or NULL as yet */
};

static char *members_of(json_t *object) {
    char *text = json_dumps(object, JSON_COMPACT | JSON_EMBED);
    json_decref(object);
    return text;
}

static const char *block_members(struct lines *lines, uint32_t id) {
    const struct recording *recording = lines->profile->recording;
    const struct block *block = &recording->trace.blocks.items[id];
    uint32_t node = lines->profile->node_of_stack[block->stacks[0]];
    const struct frame *frame = profile_frame(lines->profile, node);
    if (!lines->blocks[id])
        lines->blocks[id] = members_of(json_pack(
            "{sI sI sI so so so}", "block", (json_int_t)id, "address", (json_int_t)block->address,
            "instructions", (json_int_t)block->instruction_count, "function",
            text_json(recording->functions.items[frame->function].name), "file",
            rows_json_optional(recording->files.items[frame->file]), "line",
            rows_json_nonzero(frame->line)));
    return lines->blocks[id];
}

static const char *variable_members(struct lines *lines, uint32_t id) {
    const struct variable *variable = &lines->profile->recording->trace.variables.items[id];
    if (!lines->variables[id])
        lines->variables[id] =
            members_of(json_pack("{so sb}", "symbol", rows_json_optional(variable->name),
                                 "on_stack", variable->is_on_stack));
    return lines->variables[id];
}

static void write_accesses(struct lines *lines, const struct execution *execution,
                           const struct memory_access *accesses, unsigned kind) {
    const struct recording *recording = lines->profile->recording;
    const uint32_t *stacks = recording->trace.blocks.items[execution->block].stacks;
    const char *comma = "";
    for (const struct memory_access *access = accesses; access < accesses + execution->access_count;
         access++) {
        if (!(access->kind & kind))
            continue;
        uint32_t frame = recording->stacks.items[stacks[access->instruction]].frame;
        fprintf(lines->stream,
                "%s{\"address\":%" PRIu64 ",\"size\":%" PRIu64
                ",%s,\"instruction\":%u,\"line\":%" PRIu32 "}",
                comma, access->address, access->size, variable_members(lines, access->variable),
                access->instruction, recording->frames.items[frame].line);
        comma = ",";
    }
}

static void free_all(char **texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    free(texts);
}

void export_blocks(const struct profile *profile, const struct export_options *options,
                   FILE *stream) {
    (void)options;
    const struct recording *recording = profile->recording;
    const struct recorded_trace *trace = &recording->trace;
    struct lines lines = {profile, stream, memory_zeroed(trace->blocks.count, sizeof(char *)),
                          memory_zeroed(trace->variables.count, sizeof(char *))};
    for (size_t i = 0, first = 0; i < trace->executions.count && !ferror(stream); i++) {
        const struct execution *execution = &trace->executions.items[i];
        const struct thread *thread = &recording->threads.items[execution->thread];
        if (profile_keeps(profile, execution->thread, execution->part,
                          trace->blocks.items[execution->block].stacks[0])) {
            fprintf(stream,
                    "{%s,\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"part\":%" PRIu32 ",\"reads\":[",
                    block_members(&lines, execution->block),
                    recording->processes.items[thread->process].pid, thread->tid, execution->part);
            write_accesses(&lines, execution, trace->accesses.items + first, MEMORY_READ);
            fputs("],\"writes\":[", stream);
            write_accesses(&lines, execution, trace->accesses.items + first, MEMORY_WRITE);
            fputs("]}\n", stream);
        }
        first += execution->access_count;
    }
    free_all(lines.blocks, trace->blocks.count);
    free_all(lines.variables, trace->variables.count);
}
