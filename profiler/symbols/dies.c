#include "symbols/dies.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Bounds what a damaged file could make endless. */
enum { LONGEST_CHAIN = 16, DEEPEST_SCOPE = 32 };

struct ancestors {
    Dwarf_Die dies[DEEPEST_SCOPE]; /* outermost first, without the unit */
    size_t count;
};

uint32_t die_number(Dwarf_Die *die, int attribute) {
    Dwarf_Attribute found;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) == 0 ? value : 0;
}

const char *die_linkage_name(Dwarf_Die *die) {
    Dwarf_Attribute found;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &found));
    return name ? name
                : dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &found));
}

int die_language(Dwarf_Die *die) {
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? (int)die_number(&unit, DW_AT_language) : 0;
}

bool die_names_a_scope(Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_interface_type || tag == DW_TAG_enumeration_type;
}

static Dwarf_Die follow(Dwarf_Die die, int attribute) {
    Dwarf_Attribute reference;
    Dwarf_Die target;
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        if (!dwarf_formref_die(dwarf_attr(&die, attribute, &reference), &target))
            break;
        die = target;
    }
    return die;
}

Dwarf_Die die_origin(Dwarf_Die *die) {
    return follow(*die, DW_AT_abstract_origin);
}

bool die_is_skeleton(Dwarf_Die *unit) {
    uint8_t type;
    return dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
           type == DW_UT_skeleton;
}

Dwarf_Die die_unit_contents(Dwarf_Die *unit) {
    Dwarf_Die split = {0};
    if (die_is_skeleton(unit))
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    return split.addr ? split : *unit;
}

/* An entry has no link to its parent, but it lies after the parent and before its next sibling. */
static struct ancestors find_ancestors(Dwarf_Die *function) {
    struct ancestors ancestors = {.count = 0};
    Dwarf_Die declaration = follow(die_origin(function), DW_AT_specification), parent;
    if (!dwarf_diecu(&declaration, &parent, NULL, NULL))
        return ancestors;
    while (ancestors.count < DEEPEST_SCOPE) {
        Dwarf_Die holder = {0};
        FOR_EACH_CHILD(child, &parent) {
            if (child.addr > declaration.addr)
                break;
            holder = child;
        }
        if (!holder.addr || holder.addr == declaration.addr)
            break;
        ancestors.dies[ancestors.count++] = parent = holder;
    }
    return ancestors;
}

Dwarf_Die die_definition(Dwarf_Die *function) {
    const char *name = dwarf_diename(function);
    if (dwarf_hasattr_integrate(function, DW_AT_decl_file) || !name ||
        strncmp(name, "operator()", strlen("operator()")) != 0)
        return *function;
    struct ancestors ancestors = find_ancestors(function);
    return ancestors.count ? ancestors.dies[ancestors.count - 1] : *function;
}

static bool has_flat_names(int language) {
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static const char *scope_name(Dwarf_Die *scope) {
    const char *name = dwarf_diename(scope);
    if (name)
        return name;
    return dwarf_tag(scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

char *die_qualified_name(Dwarf_Die *function, const char **outer_symbol) {
    char *name = memory_string(scope_name(function));
    int language = die_language(function);
    if (has_flat_names(language))
        return name;
    struct ancestors ancestors = find_ancestors(function);
    for (size_t i = ancestors.count; i--;) {
        Dwarf_Die *scope = &ancestors.dies[i];
        if (!die_names_a_scope(scope))
            continue;
        if (dwarf_tag(scope) == DW_TAG_subprogram && (*outer_symbol = die_linkage_name(scope)))
            break;
        CLEANUP(cleanup_free) char *inner = name;
        name =
            memory_format("%s%s%s", scope_name(scope), language == DW_LANG_D ? "." : "::", inner);

        /* A method's body stands outside its class: go on from its declaration, if that came
         * earlier, as it does in any sound file. */
        Dwarf_Die declaration = follow(die_origin(scope), DW_AT_specification);
        if (dwarf_tag(scope) == DW_TAG_subprogram && declaration.addr < scope->addr) {
            ancestors = find_ancestors(&declaration);
            i = ancestors.count;
        }
    }
    return name;
}
