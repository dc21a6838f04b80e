#include "agent/safe/hooks/islands.h"

#include "agent/safe/hooks/activations.h"
#include "agent/safe/hooks/returns.h"
#include "wire/slices.h"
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
    size_t begun = COUNT_LEADING(i, plan->place_count, places[i].offset <= offset);
    return &places[begun ? begun - 1 : 0];
}

static bool has_return(const struct plan *plan, uintptr_t bias, uintptr_t address) {
    size_t before = COUNT_LEADING(i, plan->return_count, bias + plan_returns(plan)[i] < address);
    return before < plan->return_count && bias + plan_returns(plan)[before] == address;
}

bool islands_return_to(uintptr_t address) {
    for (size_t i = 0; i < island_count; i++) {
        const struct plan *plan = islands[i].start ? islands[i].plan : NULL;
        if (plan && has_return(plan, islands[i].bias, address))
            return true;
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
