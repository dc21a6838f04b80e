#include "collect/hooks/targets.h"

#include "collect/hooks/decode.h"

#include <stdlib.h>

struct target *targets_function(struct targets *targets, const struct code_piece *piece) {
    const uint64_t *known = table_find(&targets->entries, &piece->start, sizeof piece->start);
    if (known)
        return &targets->all.items[*known - 1];
    struct target target = {*piece, piece->start, .hook.function = piece->start};
    struct cursor code = object_file_code(targets->file, piece);
    struct decoded first = code.left ? decode_next(&code, piece->start) : (struct decoded){0};
    if (first.is_landing_mark && code.left)
        target.address = decoded_end(&first);
    array_push(&targets->all, target);
    *table_insert(&targets->entries, &piece->start, sizeof piece->start) = targets->all.count;
    *table_insert(&targets->entries, &target.address, sizeof target.address) = targets->all.count;
    return &targets->all.items[targets->all.count - 1];
}

const struct target *targets_entered_at(const struct targets *targets, uint64_t address) {
    const uint64_t *index = table_find(&targets->entries, &address, sizeof address);
    return index && !targets->all.items[*index - 1].refusal ? &targets->all.items[*index - 1]
                                                            : NULL;
}

void targets_free(struct targets *targets) {
    for (size_t i = 0; i < targets->all.count; i++)
        free(targets->all.items[i].name);
    for (size_t i = 0; i < targets->notes.count; i++)
        free(targets->notes.items[i]);
    array_free(&targets->all);
    array_free(&targets->counted_by_runtime);
    array_free(&targets->notes);
    table_free(&targets->entries);
}
