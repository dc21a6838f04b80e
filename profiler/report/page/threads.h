/* The threads of a page, with their samples and counted calls. */
#pragma once

#include "report/page/tables.h"

/* What is kept apart. All else is summed, which bounds the size of the page. */
struct page_grain {
    uint64_t slice_us;
    bool by_part;
};

/* Writes the member `threads`. */
void page_write_threads(struct page_tables *tables, const struct profile *profile,
                        struct page_grain grain, FILE *stream);
