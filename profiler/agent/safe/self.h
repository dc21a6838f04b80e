/* Where the agent's own code lies, as the linker tells. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern const char __ehdr_start[], __etext[];

static inline uintptr_t self_start(void) {
    return (uintptr_t)__ehdr_start;
}

static inline bool self_holds_code(uintptr_t address) {
    return address - self_start() < (uintptr_t)__etext - self_start();
}
