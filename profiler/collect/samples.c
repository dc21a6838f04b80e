#include "collect/samples.h"

#include "collect/objects.h"

/* The root of a stack whose walk did not reach the thread's own. */
static const char *const failure_names[WALK_END_COUNT] = {
    [WALK_GOES_ON] = "[unwind failed]",
    [WALK_TRUNCATED] = "[truncated]",
    [WALK_NO_CFI] = "[unwind failed: no CFI]",
    [WALK_BAD_STACK] = "[unwind failed: bad stack]",
    [WALK_UNKNOWN_CODE] = "[unwind failed: JIT code without a frame]",
    [WALK_RUNTIME_FRAME] = "[unwind failed: runtime frame in flux]",
    [WALK_SIGNAL_BLOCKED] = "[lost: the sampling signal was blocked]",
};

static void push_named(struct samples *samples, const char *name, enum layer layer,
                       uint32_t flags) {
    stack_push(&samples->stack, stack_frame_named(samples->processes->writer, name, layer, flags));
}

/* Frames vary in length and come innermost first, so their starts are listed to go backwards. */
static void list_frames(struct samples *samples, struct cursor *body) {
    samples->raw_frames.count = 0;
    for (const uint64_t *frame; (frame = cursor_take(body, sizeof *frame));)
        if (!(*frame >> FRAME_TAG_SHIFT) || cursor_take(body, sizeof *frame))
            array_push(&samples->raw_frames, frame);
}

/* The agent's own frames are left out, since the program alone would not have them. Returns whether
 * the innermost frame was one. */
static bool push_frames(struct samples *samples, const struct live_process *process,
                        uint32_t number) {
    const struct mapping *mapping = NULL;
    bool in_agent = false;
    for (size_t i = samples->raw_frames.count; i--;) {
        const uint64_t *frame = samples->raw_frames.items[i];
        in_agent = false;
        if (*frame >> FRAME_TAG_SHIFT) {
            runtimes_push_frames(samples->runtimes, *frame >> FRAME_TAG_SHIFT, number,
                                 *frame & FRAME_VALUE_MASK, frame[1], &samples->stack);
            continue;
        }
        if (!mapping || *frame < mapping->start || *frame >= mapping->end)
            mapping = address_space_find(&process->space, *frame);
        if (!mapping)
            stack_push(&samples->stack, (struct stack_frame){.frame.address = *frame});
        else if (!(in_agent = code_object_is_agent(mapping->object)))
            code_object_push_frames(mapping->object, *frame - mapping->bias, &samples->stack);
    }
    return in_agent;
}

/* The root frame carries the duty of its whole thread. */
static void mark_duty(struct samples *samples, const struct live_process *process,
                      const struct live_thread *thread) {
    enum duty duty = runtimes_thread_duty(samples->runtimes, &process->facts, thread->name);
    struct stack_frame *root = samples->stack.frames.items;
    if (duty && root->frame.function && !frame_duty(root->frame.flags)) {
        root->frame.flags |= FRAME_DUTY(duty);
        root->id = 0;
    }
}

static void write_sample(struct samples *samples, struct live_process *process, uint32_t tid,
                         uint64_t monotonic_ns, const struct record_sample *raw) {
    struct writer *writer = samples->processes->writer;
    struct live_thread *thread = processes_thread(samples->processes, process, tid, false);
    uint64_t weight_ns = raw->weight_ns + thread->unbilled_ns;
    thread->unbilled_ns = weight_ns % 1000;
    samples->total_ns += raw->weight_ns;
    struct sample sample = {
        .time_ns = processes_time(samples->processes, monotonic_ns),
        .thread = thread->id,
        .weight_us = weight_ns / 1000 < UINT32_MAX ? (uint32_t)(weight_ns / 1000) : UINT32_MAX,
    };

    mark_duty(samples, process, thread);
    bool has_jit_code = false;
    struct stack_frame *frames = samples->stack.frames.items;
    for (size_t i = 0; i < samples->stack.frames.count; i++) {
        has_jit_code |= !frames[i].frame.function;
        if (frames[i].frame.function && !frames[i].id)
            frames[i].id = writer_frame(writer, &frames[i].frame);
    }
    if (has_jit_code) {
        jit_code_add_sample(processes_jit_code(samples->processes, process), &sample,
                            &samples->stack, monotonic_ns, raw->perf_map_size);
        return;
    }
    for (size_t i = 0; i < samples->stack.frames.count; i++)
        sample.stack = writer_stack(writer, sample.stack, frames[i].id);
    writer_sample(writer, &sample);
}

void samples_add(struct samples *samples, struct live_process *process, const struct record *header,
                 struct cursor *body) {
    struct record_sample raw;
    if (!cursor_read(body, &raw, sizeof raw) || raw.end >= WALK_END_COUNT)
        return;
    samples->stack.frames.count = 0;
    if (raw.end != WALK_ROOT)
        push_named(samples, failure_names[raw.end], LAYER_NATIVE, FRAME_FAILURE);
    list_frames(samples, body);
    bool in_agent = push_frames(samples, process, header->process);

    if (raw.leaf == LEAF_KERNEL)
        push_named(samples, "[kernel]", LAYER_KERNEL, 0);
    else if (raw.leaf == LEAF_LOADING)
        push_named(samples, "[exec and loading]", LAYER_NATIVE, 0);
    else if (in_agent || !samples->stack.frames.count)
        push_named(samples, "[strata]", LAYER_NATIVE, FRAME_PLUMBING);
    write_sample(samples, process, header->tid, header->time_ns, &raw);
}

void samples_add_lost(struct samples *samples, uint64_t weight_ns, uint64_t monotonic_ns) {
    for (size_t i = 0; i < samples->processes->all.count; i++) {
        struct live_process *process = samples->processes->all.items[i];
        if (!process->id)
            continue;
        processes_name_thread(samples->processes, process, 0, "[lost]");
        samples->stack.frames.count = 0;
        push_named(samples, "[lost]", LAYER_NATIVE, FRAME_FAILURE);
        write_sample(samples, process, 0, monotonic_ns,
                     &(struct record_sample){.weight_ns = weight_ns});
        return;
    }
}

void samples_free(struct samples *samples) {
    array_free(&samples->stack.frames);
    array_free(&samples->raw_frames);
}
