/* Each linker lays its stubs out differently, but every stub has a `jmp *slot(%rip)`, and the
 * relocation of that slot says where it goes. */
#include "symbols/plt.h"

#include "base/memory.h"
#include "base/table.h"

#include <string.h>

enum { JUMP_SIZE = 6, SHORT_STUB = 8, LONG_STUB = 16 };

struct slots {
    struct plt targets;
    struct table by_address; /* indexes into targets */
};

static const char *symbol_name(Elf *elf, size_t table_index, size_t symbol_index) {
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)symbol_index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void read_slots(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct slots *slots) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        struct plt_entry target = {0};
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
            target.symbol = symbol_name(elf, header->sh_link, GELF_R_SYM(relocation.r_info));
        else if (type == R_X86_64_IRELATIVE)
            target.resolver = relocation.r_addend;
        if (!target.symbol && !target.resolver)
            continue;
        *table_insert(&slots->by_address, &relocation.r_offset, sizeof relocation.r_offset) =
            slots->targets.entries.count;
        array_push(&slots->targets.entries, target);
    }
}

static void read_stubs(struct cursor code, uint64_t start, const struct slots *slots,
                       struct plt *plt) {
    struct plt_entry *previous = NULL;
    for (size_t at = 0; at + JUMP_SIZE <= code.left; at++) {
        if (code.at[at] != 0xff || code.at[at + 1] != 0x25)
            continue;
        int32_t displacement;
        memcpy(&displacement, code.at + at + 2, sizeof displacement);
        uint64_t slot = start + at + JUMP_SIZE + displacement;
        const uint64_t *index = table_find(&slots->by_address, &slot, sizeof slot);
        if (!index)
            continue;

        struct plt_entry stub = slots->targets.entries.items[*index];
        stub.start = start + at / LONG_STUB * LONG_STUB;
        stub.end =
            stub.start + LONG_STUB < start + code.left ? stub.start + LONG_STUB : start + code.left;
        if (previous && previous->start == stub.start)
            stub.start = previous->end = previous->start + SHORT_STUB;
        array_push(&plt->entries, stub);
        previous = &plt->entries.items[plt->entries.count - 1];
    }
}

struct plt plt_read(const struct image *image) {
    struct plt plt = {0};
    if (image->header.e_machine != EM_X86_64)
        return plt;
    struct slots slots = {0};
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));)
        if (gelf_getshdr(at, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            read_slots(image->elf, at, &header, &slots);
    for (Elf_Scn *at = NULL; slots.targets.entries.items && (at = elf_nextscn(image->elf, at));) {
        const char *name = image_section(image, at, &header);
        if (strncmp(name, ".plt", strlen(".plt")) == 0 || strcmp(name, ".iplt") == 0)
            read_stubs(image_bytes(image, header.sh_addr), header.sh_addr, &slots, &plt);
    }
    array_free(&slots.targets.entries);
    table_free(&slots.by_address);
    return plt;
}
