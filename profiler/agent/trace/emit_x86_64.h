/* Writes machine code at `*at`, and moves that on. Nothing here changes the flags unless its opcode
 * does. */
#pragma once

#include "agent/trace/cache.h"

#include <string.h>

/* An opcode is its last byte, and these. */
enum { WIDE = 1 << 16, ESCAPED = 1 << 17, ESCAPED_38 = 1 << 18 };

enum {
    OP_ADD_TO = WIDE | 0x01,
    OP_ADD = WIDE | 0x03,
    OP_SUB_FROM = WIDE | 0x29,
    OP_CMP = WIDE | 0x3b,
    OP_STORE = WIDE | 0x89,
    OP_LOAD = WIDE | 0x8b,
    OP_LEA = WIDE | 0x8d,
    OP_WITH_WORD = WIDE | 0x81, /* the "register" picks the operation, and a constant follows */
    OP_WITH_BYTE = WIDE | 0x83,
    OP_STORE_CONSTANT = WIDE | 0xc7,
    OP_GROUP = 0xff,
};

enum { DO_ADD = 0, DO_INCREMENT = 0, DO_PUSH = 6, DO_CMP = 7 };
enum { IF_NOT_EQUAL = 5, IF_NOT_ABOVE = 6, IF_ABOVE = 7, JUMP_BYTES = 5, NONE = -1 };

/* base + index * scale + displacement */
struct operand {
    int8_t base, index; /* or NONE */
    uint8_t scale;
    uint8_t segment; /* the prefix for fs or gs, or 0 */
    bool is_narrow;  /* the sum has 32 bits */
    int64_t displacement;
};

static inline struct operand operand_at(int base, int64_t displacement) {
    return (struct operand){(int8_t)base, NONE, .displacement = displacement};
}

static inline void emit_bytes(uint8_t **at, const void *bytes, size_t size) {
    memcpy(*at, bytes, size);
    *at += size;
}

#define EMIT(at, ...) emit_bytes(at, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static inline void emit_number(uint8_t **at, uint64_t number, size_t size) {
    emit_bytes(at, &number, size);
}

/* An instruction with a register and memory, whose displacement must fit in 32 bits. */
void emit_memory(uint8_t **at, unsigned opcode, int reg, struct operand operand);

/* The same for memory in the code's own cache. A constant of `constant_size` bytes may end it. */
void emit_near(uint8_t **at, unsigned opcode, int reg, const volatile void *address);
void emit_near_with(uint8_t **at, unsigned opcode, int reg, const volatile void *address,
                    uint32_t constant, size_t constant_size);

void emit_registers(uint8_t **at, unsigned opcode, int reg, int rm);
void emit_constant(uint8_t **at, int reg, uint64_t value);

void emit_jump(uint8_t **at, const void *target);
void emit_branch(uint8_t **at, int condition, const void *target);

/* A short branch forwards. The second says that it leads here. */
uint8_t *emit_skip(uint8_t **at, int condition);
void emit_land(uint8_t **at, uint8_t *skip);

/* Each takes a bit for each register. */
void emit_spill(uint8_t **at, struct cache *cache, unsigned registers);
void emit_restore(uint8_t **at, struct cache *cache, unsigned registers);

/* To and from ax. */
void emit_save_flags(uint8_t **at);
void emit_restore_flags(uint8_t **at);
