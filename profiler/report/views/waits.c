#include "report/views/waits.h"

#include "base/memory.h"
#include "report/layers.h"
#include "report/views/rows.h"

/* Every wait ends in the C library, and a hosted language's passes through its own library first.
 * What tells waits apart is the program's own hosted line, or else the call into the C library. */
static int relevance(const struct profile *profile, uint32_t node, uint32_t innermost) {
    const struct frame *frame = profile_frame(profile, node);
    const struct function *function = profile_function(profile, node);
    if (layer_is_hosted(function->layer) && frame->line)
        return layer_is_library_file(profile->recording->files.items[frame->file]) ? 2 : 3;
    return function->object != profile_function(profile, innermost)->object;
}

static bool find_waiter(const struct profile *profile, uint32_t node, const void *context,
                        struct site *site) {
    (void)context;
    const struct node *nodes = profile->stacks.nodes.items;
    uint32_t innermost = nodes[node].parent, waiter = innermost;
    if (!profile_is_waiting(profile, node))
        return false;
    for (uint32_t at = innermost; at; at = nodes[at].parent)
        if (relevance(profile, at, innermost) > relevance(profile, waiter, innermost))
            waiter = at;
    *site = tally_line(profile, waiter);
    return true;
}

bool waits_print(const struct profile *profile, size_t limit, const struct screen *screen) {
    static const struct column columns[] = {
        {"share", COLUMN_NUMBER}, {"", COLUMN_WORD},         {"time", COLUMN_NUMBER},
        {"layer", COLUMN_WORD},   {"function", COLUMN_NAME}, {"where", COLUMN_NAME},
    };
    if (!profile->waiting.us)
        return false;
    CLEANUP(array_free) tally_array waits = tally_by(profile, find_waiter, NULL);
    CLEANUP(sheet_free) struct sheet sheet = {.columns = columns, .width = LENGTH(columns)};
    for (size_t i = 0; i < waits.count && i < limit; i++) {
        const struct tally *wait = &waits.items[i];
        rows_share_cell(&sheet, STYLE_BOLD, wait->self, profile->total);
        rows_bar_cell(&sheet, layer_style(LAYER_WAITING), wait->self, waits.items[0].self);
        rows_time_cell(&sheet, STYLE_PLAIN, wait->self);
        rows_site_cells(&sheet, profile->recording, wait->site);
    }
    screen_line(screen, STYLE_BOLD, "Where threads wait the most");
    sheet_print(&sheet, screen);
    fputc('\n', screen->stream);
    return true;
}
