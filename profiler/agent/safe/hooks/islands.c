#include "agent/safe/hooks/islands.h"

#include "agent/safe/hooks/activations.h"
#include "agent/safe/hooks/returns.h"
#include "wire/steering.h"

enum { ISLAND_LIMIT = 2048 };

static struct island islands[ISLAND_LIMIT];
static _Atomic size_t island_count;

struct island *islands_reserve(void) {
    for (size_t i = 0; i < island_count; i++)
        if (!islands[i].start)
            return &islands[i];
    return island_count < ISLAND_LIMIT ? &islands[island_count++] : NULL;
}

static const struct plan_place *place_at(const struct plan *plan, uintptr_t offset) {
    const struct plan_place *places = plan_places(plan);
    size_t low = 0, high = plan->place_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(places[middle].offset <= offset ? &low : &high) = middle;
    }
    return &places[low];
}

bool islands_return_to(uintptr_t address) {
    for (size_t i = 0; i < island_count; i++) {
        const struct plan *plan = islands[i].start ? islands[i].plan : NULL;
        for (size_t low = 0, high = plan ? plan->return_count : 0; low < high;) {
            size_t middle = low + (high - low) / 2;
            uintptr_t found = islands[i].bias + plan_returns(plan)[middle];
            if (found == address)
                return true;
            *(found < address ? &low : &high) = middle + (found < address);
        }
    }
    return false;
}

const struct island *islands_next(const struct island *island) {
    for (island = island ? island + 1 : islands; island < islands + island_count; island++)
        if (island->start)
            return island;
    return NULL;
}

bool islands_origin(uintptr_t pc, uintptr_t *address, uint32_t *stack_bytes) {
    for (size_t i = 0; i < island_count; i++) {
        uintptr_t start = islands[i].start, offset = pc - start;
        if (!start || offset >= islands[i].plan->code_size)
            continue;
        const struct plan_place *place = place_at(islands[i].plan, offset);
        *address = islands[i].bias + place->address;
        *stack_bytes = place->stack_bytes;
        return true;
    }
    return false;
}

bool islands_step(struct walk *walk) {
    struct registers *registers = &walk->at.registers;
    if (returns_is_stub(registers->pc)) {
        walk->met_region |= activations_roles((uintptr_t *)registers->value[RSP] - 1) & HOOK_BOUNDS;
        registers->pc = returns_origin(registers->pc);
        walk->at.interrupted = false;
        return true;
    }
    uint32_t stack_bytes;
    if (!islands_origin(registers->pc, &registers->pc, &stack_bytes))
        return false;
    registers->value[RSP] += stack_bytes;
    walk->at.interrupted = true;
    return true;
}
