/* The entries of .eh_frame, which mark out the functions of a file that was stripped of names. */
#pragma once

#include "symbols/image.h"
#include "symbols/object_file.h"

/* Adds a span for each, unsorted. */
void unwind_entries_read(const struct image *image, struct spans *entries);

/* As object_file_return_place. */
struct return_place unwind_entries_return_place(const struct image *image, uint64_t address);
