#include "collect/hooks/island.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum {
    JUMP = 0xe9,
    HOP = 0xeb,
    RED_ZONE = 128,
    CALL_TO_JUMP = 0x10 ^ 0x20 /* in the operand's form */
};

/* Four bytes that are to be the distance to a moved instruction's copy. */
struct link {
    uint32_t offset;
    uint64_t address;
};

struct island {
    const struct layout *layout;
    ARRAY(uint8_t) code;
    ARRAY(uint64_t) returns;
    ARRAY(struct plan_hop) hops;
    ARRAY(struct plan_edit) edits;
    ARRAY(struct plan_place) places;
    ARRAY(struct plan_fixup) fixups;
    ARRAY(struct link) links;
    struct table copies;  /* an offset, by a moved instruction's address */
    struct table markers; /* a target, by its address */
};

static uint32_t here(const struct island *island) {
    return (uint32_t)island->code.count;
}

static void emit(struct island *island, const void *bytes, size_t size) {
    array_reserve(&island->code, size);
    memcpy(island->code.items + island->code.count, bytes, size);
    island->code.count += size;
}

#define EMIT(island, ...) emit(island, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void mark_place(struct island *island, uint64_t address, uint32_t stack_bytes) {
    array_push(&island->places, (struct plan_place){address, here(island), stack_bytes});
}

static void emit_address(struct island *island, uint64_t address) {
    array_push(&island->fixups, (struct plan_fixup){here(island), FIXUP_ADDRESS});
    emit(island, &address, sizeof address);
}

/* For the instruction that has just ended. */
static void aim_at_object(struct island *island, uint32_t field, uint64_t address) {
    memcpy(island->code.items + field, &(uint32_t){(uint32_t)address - here(island)}, 4);
    array_push(&island->fixups, (struct plan_fixup){field, FIXUP_DISTANCE});
}

static void emit_distance(struct island *island, const struct way *way) {
    uint64_t moved = layout_redirection(island->layout, way);
    EMIT(island, 0, 0, 0, 0);
    if (moved)
        array_push(&island->links, (struct link){here(island) - 4, moved});
    else
        aim_at_object(island, here(island) - 4, way->target);
}

/* Returns where its code starts: after its data, which code that leads into it has to jump over. */
static uint32_t emit_hook(struct island *island, const struct target *target, bool is_led_into) {
    mark_place(island, target->address, 0);
    if (is_led_into)
        EMIT(island, HOP, sizeof target->hook);
    if (target->hook.roles & HOOK_MARKER)
        emit(island, &target->hook.function, sizeof target->hook.function);
    else
        emit_address(island, target->hook.function);
    emit(island, &target->hook.roles, sizeof target->hook.roles);
    uint32_t start = here(island);
    EMIT(island, 0x48, 0x8d, 0x64, 0x24, (uint8_t)-RED_ZONE); /* lea -128(%rsp), %rsp */
    mark_place(island, target->address, RED_ZONE);
    EMIT(island, 0xff, 0x15); /* call *entry(%rip) */
    emit(island, &(uint32_t){-(here(island) + 4)}, 4);
    EMIT(island, 0x48, 0x8d, 0xa4, 0x24, RED_ZONE, 0, 0, 0);
    return start;
}

static void emit_copy(struct island *island, const struct decoded *instruction) {
    uint32_t start = here(island);
    emit(island, instruction->bytes, instruction->size);
    if (instruction->distance_at)
        aim_at_object(island, start + instruction->distance_at, instruction->pointee);
}

/* The callee must see the return address that it would have, so that is pushed from a constant. */
static void emit_call(struct island *island, const struct decoded *call) {
    uint8_t jump_size = call->target ? PLAN_JUMP_BYTES : call->size;
    EMIT(island, 0xff, 0x35, jump_size, 0, 0, 0); /* push after_the_jump(%rip) */
    mark_place(island, call->address, sizeof(uint64_t));
    if (call->target) {
        EMIT(island, JUMP);
        emit_distance(island, &(struct way){call->target, call->address, .is_call = true});
    } else {
        emit_copy(island, call);
        island->code.items[here(island) - call->size + call->operand_at] ^= CALL_TO_JUMP;
    }
    emit_address(island, decoded_end(call));
    array_push(&island->returns, decoded_end(call));
}

static void emit_moved(struct island *island, const struct decoded *instruction) {
    mark_place(island, instruction->address, 0);
    if (instruction->flow == FLOW_CALL) {
        emit_call(island, instruction);
    } else if (instruction->target) {
        uint8_t opcode = instruction->bytes[instruction->size - (instruction->has_reach ? 5 : 2)];
        if (instruction->flow == FLOW_BRANCH)
            EMIT(island, 0x0f, 0x80 | (opcode & 0x0f));
        else
            EMIT(island, JUMP);
        emit_distance(island,
                      &(struct way){.target = instruction->target, .source = instruction->address});
    } else {
        emit_copy(island, instruction);
    }
}

static struct plan_edit edit_at(const struct island *island, uint64_t address) {
    struct plan_edit edit = {.address = address, .opcode = JUMP};
    struct cursor code = object_file_bytes(island->layout->targets->file, address);
    cursor_read(&code, edit.expected,
                code.left < sizeof edit.expected ? code.left : sizeof edit.expected);
    return edit;
}

static void emit_window(struct island *island, const struct window *window) {
    struct plan_edit edit = edit_at(island, window->hops ? window->springboard : window->start);
    const struct target *entered = targets_entered_at(island->layout->targets, window->start);
    edit.target = entered ? emit_hook(island, entered, false) : here(island);
    edit.moved_entry = entered && !window->hops ? here(island) : 0;
    array_push(&island->edits, edit);
    if (window->hops) {
        struct plan_hop hop = {
            window->start,
            window->springboard,
            {HOP, (uint8_t)(window->springboard - window->start - PLAN_HOP_BYTES)},
            .expected = {0}};
        memcpy(hop.expected, edit_at(island, window->start).expected, sizeof hop.expected);
        array_push(&island->hops, hop);
    }

    struct cursor code = object_file_bytes(island->layout->targets->file, window->start);
    for (uint64_t at = window->start; at < window->end;) {
        *table_insert(&island->copies, &at, sizeof at) = here(island);
        const uint64_t *marker = table_find(&island->markers, &at, sizeof at);
        if (marker)
            emit_hook(island, (const struct target *)(uintptr_t)*marker, true);
        struct decoded instruction = decode_next(&code, at);
        emit_moved(island, &instruction);
        if (instruction.flow != FLOW_ON && instruction.flow != FLOW_BRANCH)
            return;
        at = decoded_end(&instruction);
    }
    mark_place(island, window->end, 0);
    EMIT(island, JUMP, 0, 0, 0, 0);
    aim_at_object(island, here(island) - 4, window->end);
}

static uint32_t copy_of(const struct island *island, uint64_t address) {
    return (uint32_t)*table_find(&island->copies, &address, sizeof address);
}

/* The branches that have stayed where they are. */
static void redirect_ways(struct island *island, const struct window *window) {
    const struct layout *layout = island->layout;
    for (const struct way *way = layout_first_way(layout, window);
         way < survey_end(layout->survey) && way->target < window->end; way++) {
        uint64_t moved = layout_redirection(layout, way);
        if (!moved || layout_moves(layout, way->source))
            continue;
        struct cursor code = object_file_bytes(layout->targets->file, way->source);
        struct decoded branch = decode_next(&code, way->source);
        struct plan_edit edit = edit_at(island, decoded_end(&branch) - PLAN_JUMP_BYTES);
        edit.opcode = edit.expected[0];
        edit.target = copy_of(island, moved);
        array_push(&island->edits, edit);
    }
}

static int ascending(const void *left, const void *right) {
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static struct plan *pack(struct island *island, size_t *size) {
    if (island->returns.count)
        qsort(island->returns.items, island->returns.count, sizeof(uint64_t), ascending);
    const struct plan head = {(uint32_t)island->returns.count, (uint32_t)island->hops.count,
                              (uint32_t)island->edits.count,   (uint32_t)island->places.count,
                              (uint32_t)island->fixups.count,  here(island)};
    const struct iovec parts[] = {
        {(void *)&head, sizeof head},
        {island->returns.items, head.return_count * sizeof *island->returns.items},
        {island->hops.items, head.hop_count * sizeof *island->hops.items},
        {island->edits.items, head.edit_count * sizeof *island->edits.items},
        {island->places.items, head.place_count * sizeof *island->places.items},
        {island->fixups.items, head.fixup_count * sizeof *island->fixups.items},
        {island->code.items, head.code_size},
    };
    char *plan = NULL;
    *size = 0;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        plan = memory_resize(plan, *size + parts[i].iov_len, 1);
        if (parts[i].iov_len)
            memcpy(plan + *size, parts[i].iov_base, parts[i].iov_len);
        *size += parts[i].iov_len;
    }
    return (struct plan *)plan;
}

struct plan *island_plan(const struct layout *layout, size_t *size) {
    struct island island = {.layout = layout};
    for (size_t i = 0; i < layout->targets->all.count; i++) {
        const struct target *target = &layout->targets->all.items[i];
        if (target->hook.roles & HOOK_MARKER && !target->refusal)
            *table_insert(&island.markers, &target->address, sizeof target->address) =
                (uintptr_t)target;
    }
    emit(&island, &(uint64_t){0}, sizeof(uint64_t)); /* for the agent's entry */
    for (size_t i = 0; i < layout->windows.count; i++)
        emit_window(&island, &layout->windows.items[i]);
    for (size_t i = 0; i < layout->windows.count; i++)
        redirect_ways(&island, &layout->windows.items[i]);
    for (const struct link *link = island.links.items;
         link < island.links.items + island.links.count; link++)
        memcpy(island.code.items + link->offset,
               &(uint32_t){copy_of(&island, link->address) - (link->offset + 4)}, 4);

    struct plan *plan = pack(&island, size);
    array_free(&island.code);
    array_free(&island.returns);
    array_free(&island.hops);
    array_free(&island.edits);
    array_free(&island.places);
    array_free(&island.fixups);
    array_free(&island.links);
    table_free(&island.copies);
    table_free(&island.markers);
    return plan;
}
