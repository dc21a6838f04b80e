#include "symbols/frame_rule.h"

#include "base/memory.h"

#include <dwarf.h>

/* libdw words a saved register as the CFA plus a constant. Returns 0 for any other place. */
static int32_t saved_at(Dwarf_Frame *frame, int number, bool *is_undefined) {
    Dwarf_Op room[3], *steps = NULL;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return 0;
    *is_undefined = !count && steps;
    return count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst
               ? (int32_t)steps[1].number
               : 0;
}

struct frame_rule frame_rule_read(const struct image *image, uint64_t address) {
    struct frame_rule rule = {.kind = FRAME_RULE_UNKNOWN};
    Dwarf_Addr bias;
    Dwarf_CFI *tables = dwfl_module_eh_cfi(image->module, &bias);
    CLEANUP(cleanup_free) Dwarf_Frame *frame = NULL;
    if (!tables || dwarf_cfi_addrframe(tables, address - bias, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, NULL, NULL) != FRAME_RULE_REGISTERS - 1)
        return rule;
    bool is_undefined = false; /* of the last, which is the return address */
    for (int number = 0; number < FRAME_RULE_REGISTERS; number++)
        rule.saved_at[number] = saved_at(frame, number, &is_undefined);
    Dwarf_Op *cfa;
    size_t count;
    if (is_undefined) {
        rule.kind = FRAME_RULE_ROOT;
    } else if (dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
               cfa->atom == DW_OP_bregx && cfa->number < FRAME_RULE_REGISTERS &&
               rule.saved_at[FRAME_RULE_REGISTERS - 1]) {
        rule.kind = FRAME_RULE_PLAIN;
        rule.base = (int)cfa->number;
        rule.offset = (int64_t)cfa->number2;
    }
    return rule;
}
