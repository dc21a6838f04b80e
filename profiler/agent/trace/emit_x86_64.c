#include "agent/trace/emit_x86_64.h"

enum { HAS_SIB = 4, NO_BASE = 5 };

static void emit_opcode(uint8_t **at, unsigned opcode, int reg, int index, int base) {
    uint8_t rex = (opcode & WIDE ? 8 : 0) | (reg >= R8) << 2 | (index >= R8) << 1 | (base >= R8);
    if (rex)
        EMIT(at, 0x40 | rex);
    if (opcode & (ESCAPED | ESCAPED_38))
        EMIT(at, 0x0f);
    if (opcode & ESCAPED_38)
        EMIT(at, 0x38);
    EMIT(at, (uint8_t)opcode);
}

static uint8_t fields(int top, int middle, int bottom) {
    return (uint8_t)(top << 6 | (middle & 7) << 3 | (bottom & 7));
}

void emit_memory(uint8_t **at, unsigned opcode, int reg, struct operand operand) {
    if (operand.segment)
        EMIT(at, operand.segment);
    if (operand.is_narrow)
        EMIT(at, 0x67);
    emit_opcode(at, opcode, reg, operand.index, operand.base);
    bool has_base = operand.base != NONE;
    bool is_short = has_base && operand.displacement == (int8_t)operand.displacement;
    int form = !has_base ? 0 : is_short ? 1 : 2;
    if (has_base && operand.index == NONE && (operand.base & 7) != HAS_SIB)
        EMIT(at, fields(form, reg, operand.base));
    else
        EMIT(at, fields(form, reg, HAS_SIB),
             fields(__builtin_ctz(operand.scale ?: 1), operand.index == NONE ? RSP : operand.index,
                    has_base ? operand.base : NO_BASE));
    emit_number(at, (uint64_t)operand.displacement, is_short ? 1 : 4);
}

void emit_near_with(uint8_t **at, unsigned opcode, int reg, const volatile void *address,
                    uint32_t constant, size_t constant_size) {
    emit_opcode(at, opcode, reg, NONE, NONE);
    EMIT(at, fields(0, reg, NO_BASE));
    emit_number(at, (uintptr_t)address - (uintptr_t)(*at + 4 + constant_size), 4);
    emit_number(at, constant, constant_size);
}

void emit_near(uint8_t **at, unsigned opcode, int reg, const volatile void *address) {
    emit_near_with(at, opcode, reg, address, 0, 0);
}

void emit_registers(uint8_t **at, unsigned opcode, int reg, int rm) {
    emit_opcode(at, opcode, reg, NONE, rm);
    EMIT(at, fields(3, reg, rm));
}

void emit_constant(uint8_t **at, int reg, uint64_t value) {
    bool is_wide = value > UINT32_MAX;
    emit_opcode(at, (is_wide ? WIDE : 0) | 0xb8 | (reg & 7), NONE, NONE, reg);
    emit_number(at, value, is_wide ? 8 : 4);
}

void emit_jump(uint8_t **at, const void *target) {
    EMIT(at, 0xe9);
    emit_number(at, (uintptr_t)target - (uintptr_t)(*at + 4), 4);
}

void emit_branch(uint8_t **at, int condition, const void *target) {
    EMIT(at, 0x0f, 0x80 | condition);
    emit_number(at, (uintptr_t)target - (uintptr_t)(*at + 4), 4);
}

uint8_t *emit_skip(uint8_t **at, int condition) {
    EMIT(at, 0x70 | condition, 0);
    return *at;
}

void emit_land(uint8_t **at, uint8_t *skip) {
    skip[-1] = (uint8_t)(*at - skip);
}

static void move_spills(uint8_t **at, struct cache *cache, unsigned opcode, unsigned registers) {
    for (; registers; registers &= registers - 1)
        emit_near(at, opcode, __builtin_ctz(registers),
                  &cache->machine.spills[__builtin_ctz(registers)]);
}

void emit_spill(uint8_t **at, struct cache *cache, unsigned registers) {
    move_spills(at, cache, OP_STORE, registers);
}

void emit_restore(uint8_t **at, struct cache *cache, unsigned registers) {
    move_spills(at, cache, OP_LOAD, registers);
}

void emit_save_flags(uint8_t **at) {
    EMIT(at, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto %al */
}

void emit_restore_flags(uint8_t **at) {
    EMIT(at, 0x04, 0x7f, 0x9e); /* add $127, %al; sahf */
}
