#include "report/diff.h"

#include "base/memory.h"
#include "report/labels.h"
#include "report/layers.h"
#include "report/views/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With hundreds of functions, two standard deviations would always flag a few. */
enum { NOISE_DEVIATIONS = 3, FEWEST_ROWS = 10 };

static int64_t growth_us(struct change change) {
    return (int64_t)(change.after.us - change.before.us);
}

/* A count of samples varies as a Poisson variable does. Each stands for the mean weight. */
static double variance(struct cost cost) {
    return cost.samples ? (double)cost.us * (double)cost.us / (double)cost.samples : 0;
}

bool change_is_noise(struct change change) {
    return fabs((double)growth_us(change)) <=
           NOISE_DEVIATIONS * sqrt(variance(change.before) + variance(change.after));
}

double change_percent(struct change change) {
    if (!change.before.us)
        return change.after.us ? INFINITY : 0;
    return 100 * (double)growth_us(change) / (double)change.before.us;
}

static bool find_name(const struct profile *profile, uint32_t node, const void *name_of,
                      struct site *site) {
    site->function = ((const uint32_t *)name_of)[profile_frame(profile, node)->function];
    return true;
}

/* A function's place in the diff is the number of its name. */
static tally_array tally_names(struct diff *diff, const struct profile *profile,
                               struct labels *names) {
    const struct recording *recording = profile->recording;
    CLEANUP(cleanup_free)
    uint32_t *name_of = memory_zeroed(recording->functions.count, sizeof *name_of);
    for (size_t id = 1; id < recording->functions.count; id++) {
        const struct function *function = &recording->functions.items[id];
        name_of[id] = labels_add(names, function->name);
        if (name_of[id] == diff->functions.count)
            array_push(&diff->functions,
                       (struct function_change){.name = function->name, .layer = function->layer});
    }
    return tally_by(profile, find_name, name_of);
}

static int compare_sizes(struct change a, struct change b) {
    return (llabs(growth_us(a)) < llabs(growth_us(b))) -
           (llabs(growth_us(a)) > llabs(growth_us(b)));
}

static int greatest_first(const void *left, const void *right) {
    const struct function_change *a = left, *b = right;
    return compare_sizes(a->self, b->self) ?: compare_sizes(a->total, b->total) ?: strcmp(a->name, b->name);
}

struct diff diff_of(const struct profile *before, const struct profile *after) {
    struct diff diff = {.before = before, .after = after, .total = {before->total, after->total}};
    array_reserve(&diff.functions, 1);
    CLEANUP(labels_free) struct labels names = {0};
    CLEANUP(array_free) tally_array old = tally_names(&diff, before, &names);
    CLEANUP(array_free) tally_array new = tally_names(&diff, after, &names);
    struct function_change *functions = diff.functions.items;
    for (const struct tally *tally = old.items; tally < old.items + old.count; tally++) {
        functions[tally->site.function].self.before = tally->self;
        functions[tally->site.function].total.before = tally->total;
    }
    for (const struct tally *tally = new.items; tally < new.items + new.count; tally++) {
        functions[tally->site.function].self.after = tally->self;
        functions[tally->site.function].total.after = tally->total;
    }

    size_t sampled = 0;
    for (size_t i = 0; i < diff.functions.count; i++)
        if (functions[i].total.before.samples || functions[i].total.after.samples)
            functions[sampled++] = functions[i];
    diff.functions.count = sampled;
    qsort(functions, sampled, sizeof *functions, greatest_first);
    return diff;
}

void diff_free(struct diff *diff) {
    array_free(&diff->functions);
}

static const char *style_of(struct change change) {
    return change_is_noise(change) ? STYLE_DIM : growth_us(change) > 0 ? STYLE_BAD : STYLE_GOOD;
}

static const char *verdict_of(struct change change) {
    return change_is_noise(change) ? "noise" : growth_us(change) > 0 ? "slower" : "faster";
}

static void add_growth_cell(struct sheet *sheet, struct change change) {
    int64_t growth = growth_us(change);
    sheet_cell(sheet, style_of(change), "%s%s", growth > 0 ? "+" : "-",
               growth ? text_time(llabs(growth)).text : "");
}

static void add_row(struct sheet *sheet, const struct function_change *function) {
    struct change self = function->self;
    add_growth_cell(sheet, self);
    if (change_is_noise(self))
        sheet_cell(sheet, STYLE_DIM, "%s", growth_us(self) ? "noise" : "");
    else if (!function->total.before.samples || !function->total.after.samples)
        sheet_cell(sheet, style_of(self), "%s", growth_us(self) > 0 ? "new" : "gone");
    else
        sheet_cell(sheet, style_of(self), "%s", verdict_of(self));
    sheet_cell(sheet, STYLE_PLAIN, "%s", self.before.us ? text_time(self.before.us).text : "-");
    sheet_cell(sheet, STYLE_PLAIN, "%s", self.after.us ? text_time(self.after.us).text : "-");
    add_growth_cell(sheet, function->total);
    sheet_cell(sheet, layer_style(function->layer), "%s", layer_name(function->layer));
    sheet_cell(sheet, STYLE_PLAIN, "%s", function->name);
}

static void print_side(const char *title, const struct profile *profile,
                       const struct screen *screen) {
    const struct run *run = &profile->recording->run;
    CLEANUP(cleanup_free) char *command = text_shell_line(run->arguments, run->argument_count);
    screen_line(screen, STYLE_PLAIN, "%s %s of CPU time in %s (%s)", title,
                text_time(profile->total.us).text, profile->recording->path, command);
}

static void print_verdict(struct change total, const struct screen *screen) {
    struct figure amount = text_time(llabs(growth_us(total)));
    if (change_is_noise(total))
        screen_line(screen, STYLE_BOLD, "In all, the change of %s is within sampling noise.",
                    amount.text);
    else if (total.before.us)
        screen_line(screen, STYLE_BOLD, "In all, %s %s (%+.1f%%).", amount.text, verdict_of(total),
                    change_percent(total));
    else
        screen_line(screen, STYLE_BOLD, "In all, %s slower.", amount.text);
}

void diff_print(const struct diff *diff, double min_percent, const struct screen *screen) {
    static const struct column columns[] = {
        {"self", COLUMN_NUMBER},   {"", COLUMN_WORD},        {"before", COLUMN_NUMBER},
        {"after", COLUMN_NUMBER},  {"total", COLUMN_NUMBER}, {"layer", COLUMN_WORD},
        {"function", COLUMN_NAME},
    };
    print_side("Before:", diff->before, screen);
    print_side("After: ", diff->after, screen);
    print_verdict(diff->total, screen);
    fputc('\n', screen->stream);

    uint64_t whole_us = growth_us(diff->total) > 0 ? diff->total.after.us : diff->total.before.us;
    CLEANUP(sheet_free) struct sheet sheet = {.columns = columns, .width = LENGTH(columns)};
    size_t shown = 0;
    for (; shown < diff->functions.count; shown++) {
        const struct function_change *function = &diff->functions.items[shown];
        if (shown >= FEWEST_ROWS &&
            (double)llabs(growth_us(function->self)) < min_percent / 100 * (double)whole_us)
            break;
        add_row(&sheet, function);
    }
    sheet_print(&sheet, screen);
    if (shown < diff->functions.count)
        screen_line(
            screen, STYLE_DIM, "%s changed less; --min-percent 0 shows all.",
            text_count(diff->functions.count - shown, "more function", "more functions").text);
}

static json_t *change_json(struct change change) {
    double percent = change_percent(change);
    return json_pack("{sI sI sI so ss}", "before_us", (json_int_t)change.before.us, "after_us",
                     (json_int_t)change.after.us, "change_us", (json_int_t)growth_us(change),
                     "change_percent", isinf(percent) ? json_null() : json_real(percent), "verdict",
                     verdict_of(change));
}

json_t *diff_json(const struct diff *diff) {
    json_t *functions = json_array();
    for (size_t i = 0; i < diff->functions.count; i++) {
        const struct function_change *function = &diff->functions.items[i];
        json_array_append_new(
            functions, json_pack("{so ss so so}", "name", text_json(function->name), "layer",
                                 layer_name(function->layer), "self", change_json(function->self),
                                 "total", change_json(function->total)));
    }
    return json_pack("{so so}", "total", change_json(diff->total), "functions", functions);
}
