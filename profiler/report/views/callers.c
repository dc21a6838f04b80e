/* --callers: which lines call a function, and what it calls in turn. */
#include "base/memory.h"
#include "report/layers.h"
#include "report/views/rows.h"
#include "report/views/view.h"

static bool is_wanted(const struct profile *profile, uint32_t node, const bool *functions) {
    return functions[profile_frame(profile, node)->function];
}

static bool find_itself(const struct profile *profile, uint32_t node, const void *functions,
                        struct site *site) {
    (void)site;
    return is_wanted(profile, node, functions);
}

/* A function's calls of itself are no news, in either direction. */
static bool find_caller(const struct profile *profile, uint32_t node, const void *functions,
                        struct site *site) {
    uint32_t parent = profile->stacks.nodes.items[node].parent;
    *site = tally_line(profile, parent);
    return parent && is_wanted(profile, node, functions) && !is_wanted(profile, parent, functions);
}

static bool find_callee(const struct profile *profile, uint32_t node, const void *functions,
                        struct site *site) {
    uint32_t parent = profile->stacks.nodes.items[node].parent;
    *site = tally_definition(profile, node);
    return is_wanted(profile, parent, functions) && !is_wanted(profile, node, functions);
}

static tally_array neighbours(const struct view_request *request, site_finder *find_site) {
    tally_array tallies = tally_by(request->profile, find_site, request->functions);
    tally_sort_by_total(&tallies);
    return tallies;
}

/* All that have the wanted name, summed under the first of them. */
static struct tally tally_itself(const struct view_request *request) {
    CLEANUP(array_free) tally_array tallies = neighbours(request, find_itself);
    struct tally itself = tallies.count ? tallies.items[0] : (struct tally){0};
    while (!request->functions[itself.site.function])
        itself.site.function++;
    const struct function *first =
        &request->profile->recording->functions.items[itself.site.function];
    itself.site.file = first->file;
    itself.site.line = first->line;
    return itself;
}

static void print_neighbours(const struct view_request *request, site_finder *find_site,
                             const char *title, struct cost whole, const struct screen *screen) {
    const struct column columns[] = {
        {"share", COLUMN_NUMBER}, {"", COLUMN_WORD},    {"time", COLUMN_NUMBER},
        {"layer", COLUMN_WORD},   {title, COLUMN_NAME}, {"where", COLUMN_NAME},
    };
    const struct recording *recording = request->profile->recording;
    CLEANUP(array_free) tally_array tallies = neighbours(request, find_site);
    if (!tallies.count)
        return;
    CLEANUP(sheet_free) struct sheet sheet = {.columns = columns, .width = LENGTH(columns)};
    size_t shown = 0;
    for (; shown < tallies.count; shown++) {
        const struct tally *tally = &tallies.items[shown];
        if (shown && (double)tally->total.us < request->min_percent / 100 * (double)whole.us)
            break;
        enum layer layer = recording->functions.items[tally->site.function].layer;
        rows_share_cell(&sheet, STYLE_BOLD, tally->total, whole);
        rows_bar_cell(&sheet, layer_style(layer), tally->total, whole);
        sheet_cell(&sheet, STYLE_PLAIN, "%s", text_time(tally->total.us).text);
        rows_site_cells(&sheet, recording, tally->site);
    }
    fputc('\n', screen->stream);
    sheet_print(&sheet, screen);
    if (shown < tallies.count)
        screen_line(screen, STYLE_DIM, "And %zu more; --min-percent 0 shows all.",
                    tallies.count - shown);
}

static void print_callers(const struct view_request *request, const struct screen *screen) {
    const struct profile *profile = request->profile;
    struct tally itself = tally_itself(request);
    screen_line(screen, STYLE_BOLD, "%s",
                profile->recording->functions.items[itself.site.function].name);
    if (!itself.total.samples) {
        screen_line(screen, STYLE_PLAIN, "It is hidden: try --all-frames, or a looser filter.");
        return;
    }
    screen_line(screen, STYLE_PLAIN, "%s in total (%s of all), %s of it in itself",
                text_time(itself.total.us).text,
                text_share(itself.total.us, profile->total.us).text,
                text_time(itself.self.us).text);
    print_neighbours(request, find_caller, "called from", itself.total, screen);
    print_neighbours(request, find_callee, "calls", itself.total, screen);
}

static void add_json(const struct view_request *request, json_t *report) {
    const struct recording *recording = request->profile->recording;
    struct tally itself = tally_itself(request);
    CLEANUP(array_free) tally_array callers = neighbours(request, find_caller);
    CLEANUP(array_free) tally_array callees = neighbours(request, find_callee);
    json_t *function = rows_json_site(recording, itself.site);
    json_object_set_new(report, "function", rows_json_costs(function, itself.self, itself.total));
    json_object_set_new(report, "callers", rows_json_sites(recording, &callers));
    json_object_set_new(report, "callees", rows_json_sites(recording, &callees));
}

const struct view callers_view = {print_callers, add_json};
