#include "symbols/spans.h"

#include "wire/slices.h"

#include <stdlib.h>

void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value) {
    array_push(&spans->all, (struct span){.start = start, .end = end, .value = value});
}

static int compare_spans(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* Goes outwards from the span numbered `number`, counting from 1, to one that is still open. */
static size_t open_at(const struct spans *spans, size_t number, uint64_t address) {
    while (number && spans->all.items[number - 1].end <= address)
        number = spans->all.items[number - 1].enclosing;
    return number;
}

void spans_sort(struct spans *spans) {
    if (spans->all.count)
        qsort(spans->all.items, spans->all.count, sizeof(struct span), compare_spans);
    for (size_t i = 0; i < spans->all.count; i++)
        spans->all.items[i].enclosing = (uint32_t)open_at(spans, i, spans->all.items[i].start);
}

size_t spans_rank(const struct spans *spans, uint64_t address) {
    return COUNT_LEADING(i, spans->all.count, spans->all.items[i].start <= address);
}

const struct span *spans_find(const struct spans *spans, uint64_t address) {
    size_t number = open_at(spans, spans_rank(spans, address), address);
    return number ? &spans->all.items[number - 1] : NULL;
}

void spans_narrow(const struct spans *spans, uint64_t address, struct span *gap) {
    size_t rank = spans_rank(spans, address);
    if (rank < spans->all.count && spans->all.items[rank].start < gap->end)
        gap->end = spans->all.items[rank].start;
    for (size_t number = rank; number; number = spans->all.items[number - 1].enclosing)
        if (spans->all.items[number - 1].end > gap->start)
            gap->start = spans->all.items[number - 1].end;
}

void spans_free(struct spans *spans) {
    array_free(&spans->all);
}
