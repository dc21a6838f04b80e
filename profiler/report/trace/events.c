#include "report/trace/events.h"

#include <string.h>

const char *const event_names[EVENT_COUNT] = {"Ir",   "Dr",   "Dw",   "I1mr", "D1mr",
                                              "D1mw", "ILmr", "DLmr", "DLmw"};

const char *const event_meanings[EVENT_COUNT] = {
    "instructions",    "data reads",     "data writes",    "I1 misses",       "D1 read misses",
    "D1 write misses", "LL code misses", "LL read misses", "LL write misses",
};

const char *const event_cache_names[3] = {"I1", "D1", "LL"};

uint32_t events_outermost_function(const struct recording *recording, uint32_t stack) {
    while (recording->stacks.items[stack].caller)
        stack = recording->stacks.items[stack].caller;
    return recording->frames.items[recording->stacks.items[stack].frame].function;
}

bool events_next(const struct recording *recording, struct event_position *position,
                 struct event_row *row) {
    const struct recorded_trace *trace = &recording->trace;
    if (position->row < trace->block_counts.count) {
        const struct block_count *count = &trace->block_counts.items[position->row];
        const struct block *block = &trace->blocks.items[count->block];
        *row = (struct event_row){count->thread,
                                  count->part,
                                  block->stacks[position->instruction],
                                  {count->executions},
                                  position->instruction ? 0 : count->executions};
        if (++position->instruction == block->instruction_count)
            *position = (struct event_position){position->row + 1, 0};
        return true;
    }
    size_t index = position->row - trace->block_counts.count;
    if (index == trace->instruction_counts.count)
        return false;
    const struct instruction_count *count = &trace->instruction_counts.items[index];
    *row = (struct event_row){count->thread, count->part, .stack = count->stack};
    memcpy(row->events, count->events, sizeof row->events);
    position->row++;
    return true;
}
