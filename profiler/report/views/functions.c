/* The default view: where the time is spent. */
#include "base/memory.h"
#include "report/views/rows.h"
#include "report/views/view.h"

enum { HOSTED_LINES = 10 };

static void print_functions(const struct view_request *request, const struct screen *screen) {
    const struct profile *profile = request->profile;
    CLEANUP(array_free) tally_array functions = tally_functions(profile);
    size_t shown = rows_worth_showing(profile, &functions, request->min_percent);
    rows_print_hosted_lines(profile, HOSTED_LINES, screen);
    rows_print_sites(profile, &functions, shown, screen);
    rows_print_rest(profile, &functions, shown, screen);
}

static void add_json(const struct view_request *request, json_t *report) {
    CLEANUP(array_free) tally_array functions = tally_functions(request->profile);
    json_t *list = rows_json_sites(request->profile->recording, &functions);
    for (size_t i = 0; i < functions.count; i++)
        json_object_set_new(json_array_get(list, i), "calls", json_null()); /* not counted */
    json_object_set_new(report, "functions", list);
}

const struct view functions_view = {print_functions, add_json};
