/* Lets a walk pass through what hooks add to a stack: islands, and the stubs for returns. */
#pragma once

#include "agent/safe/walk.h"
#include "wire/plan.h"

struct island {
    _Atomic uintptr_t start; /* 0 if this entry is free */
    uintptr_t bias;
    const struct plan *plan;
};

/* A free entry, or NULL. Only under the loader's lock. */
struct island *islands_reserve(void);

/* The first island, for NULL; or else the one after it; or NULL. */
const struct island *islands_next(const struct island *island);

/* If `pc` is in an island: the instruction that it stands for, and how much more is on the stack.
 */
bool islands_origin(uintptr_t pc, uintptr_t *address, uint32_t *stack_bytes);

/* Whether a call that has moved to an island returns here. A jump has replaced it. */
bool islands_return_to(uintptr_t address);

/* Returns false if the walk is in neither. Otherwise moves it to where it would be without hooks.
 */
bool islands_step(struct walk *walk);
