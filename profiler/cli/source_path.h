/* The --source-path option of annotate and inspect. */
#pragma once

#include "cli/options.h"
#include "symbols/source_finder.h"

struct verb_option source_path_option(word_array *places);

/* Adds the option's places to the finder, or says which one is not there. */
struct error *source_path_add(const word_array *places, struct source_finder *finder);
