#include "cli/source_path.h"

#include "base/memory.h"
#include "report/text.h"

#include <unistd.h>

struct verb_option source_path_option(word_array *places) {
    return (struct verb_option){"source-path", "DIR", "Also look for sources in this folder or zip",
                                .values = places};
}

struct error *source_path_add(const word_array *places, struct source_finder *finder) {
    for (size_t i = 0; i < places->count; i++) {
        CLEANUP(cleanup_free) char *word = text_shell_word(places->items[i]);
        if (access(places->items[i], R_OK) != 0)
            return error_errno("cannot use --source-path %s", word);
        source_finder_add(finder, places->items[i], true);
    }
    return NULL;
}
