/* A hook learns of a function's return by swapping its return address for a stub, which calls the
 * hook and jumps to the origin. Each origin has a stub of its own for good, so the way back depends
 * on no state: it is right after longjmp, on a fiber that has moved, and for a second return. The
 * stubs have an unwind table, so exceptions pass through them. */
#pragma once

#include "agent/safe/peek.h"

enum { RETURN_STUBS = 32768, RETURN_STUB_BYTES = 16 };

extern const char returns_stubs[] __attribute__((visibility("hidden")));
extern _Atomic uintptr_t returns_origins[RETURN_STUBS] __attribute__((visibility("hidden")));

static inline bool returns_is_stub(uintptr_t address) {
    return address - (uintptr_t)returns_stubs < RETURN_STUBS * RETURN_STUB_BYTES;
}

static inline uintptr_t returns_origin(uintptr_t stub) {
    return returns_origins[(stub - (uintptr_t)returns_stubs) / RETURN_STUB_BYTES];
}

/* The stub for a return address, or 0 if a swap would not be safe. Only in hook_aside. */
uintptr_t returns_stub_for(uintptr_t origin, bool even_in_jit_code);
