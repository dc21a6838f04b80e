#include "runtimes/jvm/agent/safe/machine_code.h"

#include "agent/safe/instruction_x86_64.h"
#include "agent/safe/session.h"
#include "runtimes/jvm/agent/safe/describe.h"
#include "runtimes/jvm/agent/safe/scopes.h"

enum { HEAT_OF_CALLER = 1, HEAT_OF_RUNNING = 16, HOT = 48, HEAT_BITS = 8 };

/* The handler's stack is small, so a large method goes in several pieces. */
struct piece {
    uintptr_t start;
    struct jvm_code header;
    struct jvm_code_row rows[512];
};

/* So that the listing can say what each call leads to. */
static void describe_targets(struct walk *walk, const struct jvm_blob *blob, uintptr_t at,
                             uintptr_t end) {
    struct instruction code;
    struct jvm_blob callee;
    while (at < end && instruction_decode(&walk->peek, at, &code)) {
        at += code.length;
        uintptr_t target = at + code.immediate;
        if ((code.opcode == 0xe8 || code.opcode == 0xe9) && jvm_in_code_cache(target) &&
            jvm_find_blob(target, &callee) && callee.address != blob->address)
            jvm_describe_code(walk, &callee, target, JVM_PROLOGUE);
    }
}

static void send_piece(struct walk *walk, const struct jvm_blob *blob, struct piece *piece,
                       uintptr_t end) {
    describe_targets(walk, blob, piece->start, end);
    struct iovec parts[] = {{0},
                            {&piece->header, sizeof piece->header},
                            {piece->rows, piece->header.row_count * sizeof *piece->rows},
                            {(void *)piece->start, end - piece->start}};
    jvm_send(walk, JVM_CODE, piece->start, parts, LENGTH(parts));
    piece->start = end;
    piece->header.row_count = 0;
}

static void add_rows(struct walk *walk, const struct jvm_debug_tables *tables, uint32_t scope,
                     struct piece *piece, uintptr_t address) {
    struct jvm_scope scopes[JVM_INLINE_LIMIT];
    size_t count = jvm_describe_scopes(walk, tables, scope, scopes);
    if (!count)
        scopes[count++] = (struct jvm_scope){piece->header.method, JVM_NO_INDEX};
    while (count--)
        piece->rows[piece->header.row_count++] =
            (struct jvm_code_row){address - piece->start, scopes[count]};
}

static void send_code(struct walk *walk, const struct jvm_blob *blob) {
    uintptr_t at = blob->code, end = blob->address + jvm_get(blob->address, jvm.stubs_offset);
    struct jvm_debug_tables tables = jvm_debug_tables(blob);
    struct piece piece;
    piece.start = at;
    piece.header = (struct jvm_code){.method = jvm_get(blob->address, jvm.nmethod_method)};
    if (end <= at || end > blob->end || !jvm_describe_method(walk, piece.header.method))
        return;
    for (size_t i = 0; i < tables.entry_count && at < end; i++) {
        struct jvm_debug_entry entry = jvm_debug_entry(&walk->peek, &tables, i);
        if (entry.end_offset <= (int64_t)(at - blob->code))
            continue;
        if (piece.header.row_count + JVM_INLINE_LIMIT > LENGTH(piece.rows))
            send_piece(walk, blob, &piece, at);
        add_rows(walk, &tables, entry.scope, &piece, at);
        at = blob->code + entry.end_offset;
    }
    send_piece(walk, blob, &piece, end);
}

void jvm_note_heat(struct walk *walk, const struct jvm_blob *blob) {
    /* Each has a compilation's id above its heat. Ids count up, so they rarely share a slot. */
    static _Atomic uint32_t slots[1 << 14];
    uint32_t id = (uint32_t)jvm_get(blob->address, jvm.compile_id), owner = id << HEAT_BITS;
    _Atomic uint32_t *slot = &slots[id % LENGTH(slots)];
    uint32_t heat = atomic_load_explicit(slot, memory_order_relaxed) ^ owner;
    if (heat >> HEAT_BITS)
        heat = 0;
    if (heat >= HOT)
        return;
    heat += walk->at.interrupted ? HEAT_OF_RUNNING : HEAT_OF_CALLER;
    atomic_store_explicit(slot, owner | heat, memory_order_relaxed);
    if (heat >= HOT) {
        bool incomplete = walk->incomplete; /* the sample itself depends on none of this */
        send_code(walk, blob);
        walk->incomplete = incomplete;
    }
}
