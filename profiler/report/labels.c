#include "report/labels.h"

#include "base/memory.h"
#include "report/text.h"

#include <string.h>

uint32_t labels_add(struct labels *labels, const char *text) {
    uint32_t number;
    table_number(&labels->table, text, strlen(text) + 1, &number);
    return number;
}

uint32_t labels_add_printable(struct labels *labels, const char *text) {
    CLEANUP(cleanup_free) char *printable = text_printable(text);
    return labels_add(labels, printable);
}

const char *labels_text(const struct labels *labels, uint32_t number) {
    return table_key(&labels->table, number);
}

uint32_t labels_count(const struct labels *labels) {
    return (uint32_t)labels->table.entries.count;
}

void labels_free(struct labels *labels) {
    table_free(&labels->table);
}
