/* Adds a trace's blocks, counts and accesses to a recording. Equal blocks and variables get equal
 * ids. */
#pragma once

#include "base/table.h"
#include "recording/trace_model.h"
#include "recording/writer.h"

/* Starts zeroed, but for the first two. */
struct trace_writer {
    struct writer *writer;
    size_t event_count;
    struct table blocks, variables;
    ARRAY(struct execution) executions;
    ARRAY(struct memory_access) accesses;
};

uint32_t trace_writer_block(struct trace_writer *trace, const struct block *block);
uint32_t trace_writer_variable(struct trace_writer *trace, const struct variable *variable);

/* The rows' own threads and parts are not looked at. */
void trace_writer_counts(struct trace_writer *trace, uint32_t thread, uint32_t part,
                         struct trace_counts_batch batch);

/* An execution comes after its accesses, and is told how many those are. */
void trace_writer_access(struct trace_writer *trace, const struct memory_access *access);
void trace_writer_execution(struct trace_writer *trace, const struct execution *execution);

/* Hands the writer all that is left, and frees the rest. */
void trace_writer_close(struct trace_writer *trace);
