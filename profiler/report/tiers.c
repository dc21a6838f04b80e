#include "report/tiers.h"

#include "base/memory.h"
#include "report/text.h"

const char *tier_name(enum tier tier) {
    static const char *const names[TIER_COUNT] = {[TIER_NONE] = "",
                                                  [TIER_INTERPRETED] = "interpreted",
                                                  [TIER_BASELINE] = "baseline",
                                                  [TIER_OPTIMISED] = "optimised",
                                                  [TIER_C1] = "C1",
                                                  [TIER_C2] = "C2"};
    return names[tier];
}

static const char *with_tier(struct recording *recording, const char *name, uint32_t flags) {
    if (!*name)
        return name;
    char *text = memory_format("%s [%s%s]", name, tier_name(frame_tier(flags)),
                               flags & FRAME_INLINED ? ", inlined" : "");
    array_push(&recording->owned, text);
    return text;
}

void tiers_split_functions(struct recording *recording) {
    CLEANUP(table_free) struct table ids = {0};
    for (size_t i = 1; i < recording->frames.count; i++) {
        struct frame *frame = &recording->frames.items[i];
        if (!frame_tier(frame->flags))
            continue;
        const uint32_t key[] = {frame->function, frame_tier(frame->flags),
                                frame->flags & FRAME_INLINED};
        uint64_t *id = table_insert(&ids, key, sizeof key);
        if (!*id) {
            struct function function = recording->functions.items[frame->function];
            function.name = with_tier(recording, function.name, frame->flags);
            function.signature = with_tier(recording, function.signature, frame->flags);
            function.split_from = frame->function;
            *id = recording->functions.count;
            array_push(&recording->functions, function);
        }
        frame->function = (uint32_t)*id;
    }
}

void tiers_print(const struct profile *profile, uint32_t function, const struct screen *screen) {
    uint64_t us[TIER_COUNT] = {0}, total_us = 0, inlined_us = 0;
    for (uint32_t node = 1; node < profile->stacks.nodes.count; node++) {
        const struct frame *frame = profile_frame(profile, node);
        uint64_t self_us = profile->stacks.nodes.items[node].self.us;
        if (!frame_tier(frame->flags) || (function && frame->function != function))
            continue;
        us[frame_tier(frame->flags)] += self_us;
        total_us += self_us;
        inlined_us += frame->flags & FRAME_INLINED ? self_us : 0;
    }
    if (!total_us)
        return;
    const char *separator = function ? "Its own code ran as: " : "By tier: ";
    for (enum tier tier = TIER_COUNT; --tier;) {
        if (us[tier]) {
            fprintf(screen->stream, "%s%s %s", separator, tier_name(tier),
                    text_share(us[tier], function ? total_us : profile->total.us).text);
            separator = ", ";
        }
    }
    if (function && inlined_us)
        fprintf(screen->stream, "; %s inlined", text_share(inlined_us, total_us).text);
    fputc('\n', screen->stream);
}
