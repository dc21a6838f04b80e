/* A compiled frame has a fixed size, and needs no frame pointer. */
#include "agent/safe/instruction_x86_64.h"
#include "runtimes/jvm/agent/safe/describe.h"
#include "runtimes/jvm/agent/safe/frames.h"
#include "runtimes/jvm/agent/safe/machine_code.h"

static bool is_before_body(const struct jvm_blob *blob, uintptr_t pc, uintptr_t *entry) {
    enum { OSR_PROLOGUE_BYTES = 24, UNKNOWN_OFFSET = 0xffff };
    *entry = jvm_get(blob->address, jvm.osr_entry);
    if (pc - *entry < OSR_PROLOGUE_BYTES)
        return true;
    *entry = jvm_blob_verified_entry(blob);
    uint64_t complete = jvm_get(blob->address, jvm.frame_complete);
    return pc <= *entry || (complete < UNKNOWN_OFFSET && pc < blob->code + complete);
}

/* A method that rethrows an exception ends with `pop rbp` and a jump. Returns how much of its frame
 * is left there, or 0 anywhere else. */
static uintptr_t bytes_left_to_rethrow(struct peek *peek, uintptr_t pc) {
    enum { POP_RBP = 0x5d, JUMP = 0xe9 };
    if (peek_number(peek, pc, 2) == (JUMP << 8 | POP_RBP))
        return 16;
    return peek_number(peek, pc - 1, 2) == (JUMP << 8 | POP_RBP) ? 8 : 0;
}

static bool step_interrupted(struct walk *walk, const struct jvm_blob *blob) {
    enum { EPILOGUE_LENGTH = 6, SCAN_BUDGET = 256 };
    uintptr_t pc = walk->at.registers.pc, left = bytes_left_to_rethrow(&walk->peek, pc);
    if (jvm_try_scan(walk, EPILOGUE_LENGTH) || jvm_try_frame(walk, left, left > 8) ||
        jvm_try_frame(walk, blob->frame_bytes + jvm_pushed_bytes(&walk->peek, pc), true) ||
        jvm_try_scan(walk, SCAN_BUDGET))
        return true;
    /* A few intrinsics borrow a word or two; and out-of-line code runs after the frame is gone. */
    return jvm_try_frame(walk, blob->frame_bytes + 8, true) ||
           jvm_try_frame(walk, blob->frame_bytes + 16, true) || jvm_try_frame(walk, 8, false);
}

bool jvm_step_compiled(struct walk *walk, const struct jvm_blob *blob) {
    uintptr_t address = position_address(&walk->at), pc = walk->at.registers.pc, entry = 0;
    bool in_prologue = walk->at.interrupted && is_before_body(blob, pc, &entry);
    /* A frame that awaits deoptimisation returns to a handler, and keeps its true place inside. */
    if (!walk->at.interrupted && jvm_blob_has_deopt_handler_at(blob, pc)) {
        uintptr_t slot =
            walk->at.registers.value[RSP] + jvm_get(blob->address, jvm.original_pc_offset);
        uintptr_t original = peek_word(&walk->peek, slot);
        if (original > blob->code && original < pc)
            address = original - 1;
    }
    jvm_describe_code(walk, blob, address, in_prologue);
    walk_add(walk, JVM_TAG, address, JVM_GENERATED_CODE);
    jvm_note_heat(walk, blob);

    if (in_prologue && jvm_try_from_entry(walk, entry))
        return true;
    if (!walk->at.interrupted && jvm_follow_sized_frame(walk, blob->frame_bytes))
        return true;
    return step_interrupted(walk, blob);
}
