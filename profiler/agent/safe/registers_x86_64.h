/* The general registers, numbered as instructions encode them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, REGISTERS };

enum {
    ALL_REGISTERS = (1 << REGISTERS) - 1,
    CALLEE_SAVED = 1 << RBP | 1 << RBX | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    CALLEE_SAVED_COUNT = 6,
    RED_ZONE_BYTES = 128,
};

static const uint8_t callee_saved[CALLEE_SAVED_COUNT] = {RBP, RBX, R12, R13, R14, R15};

/* One frame's view of the processor. */
struct registers {
    uintptr_t pc;
    uintptr_t value[REGISTERS];
    uint32_t known; /* a bit for each register whose value is still this frame's */
};

static inline void registers_from_context(struct registers *registers, const mcontext_t *context) {
    static const uint8_t place[REGISTERS] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                             REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                             REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < REGISTERS; i++)
        registers->value[i] = (uintptr_t)context->gregs[place[i]];
    registers->pc = (uintptr_t)context->gregs[REG_RIP];
    registers->known = ALL_REGISTERS;
}

/* `syscall` leaves the address of the next instruction in rcx. */
static inline bool registers_follow_system_call(const struct registers *registers) {
    return registers->value[RCX] == registers->pc;
}
