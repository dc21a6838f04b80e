/* Reads a recording into memory, and checks it so that nobody after it has to. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "recording/model.h"
#include "recording/sample_log.h"

/* The most bytes that the chunks of one recording may expand to. */
#define RECORDING_SIZE_LIMIT (UINT64_C(1) << 31)

struct stack {
    uint32_t caller; /* below this stack's own id */
    uint32_t frame;
};

enum recording_state {
    RECORDING_WHOLE,
    RECORDING_CUT,     /* or still being written */
    RECORDING_DAMAGED, /* read up to the damage */
};

/* The arrays from `files` to `threads` are indexed by id. Item 0 is a blank that stands for "none",
 * so every id in here can be followed. Only frames, stacks and samples that lead somewhere get in:
 * a frame has a function, a stack a frame, a thread a process, and a sample a thread and a stack.
 */
struct recording {
    const char *path;
    enum recording_state state;
    struct run run;
    uint64_t duration_ns; /* at least as late as any sample */
    uint64_t lost;
    ARRAY(const char *) notes;

    ARRAY(const char *) files;
    ARRAY(struct source) sources; /* by the id of their file */
    ARRAY(struct object) objects;
    ARRAY(struct function) functions;
    ARRAY(struct frame) frames;
    ARRAY(struct stack) stacks;
    ARRAY(struct process) processes;
    ARRAY(struct thread) threads;
    struct sample_log samples;
    ARRAY(struct code) code;

    ARRAY(void *) owned; /* all that the pointers above lead to */
};

/* The caller frees `recording`, also on failure. */
struct error *recording_read(const char *path, struct recording *recording);

void recording_free(struct recording *recording); /* suits CLEANUP; a zeroed one is fine */
