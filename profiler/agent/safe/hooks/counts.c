#include "agent/safe/hooks/counts.h"

#include <dlfcn.h>

enum { ALL_CALLERS = TALLY_ROWS }; /* the other derived sites are rows of histograms */

/* A tally is announced afresh in each part and thread, and when addresses may have changed hands.
 */
static inline uint64_t stamp_for(uint32_t part) {
    return (uint64_t)part << 44 | (uint64_t)(session.unloads % (1 << 22)) << 22 |
           (uint32_t)session_tid;
}

static struct tally *take_tally(void) {
    while (session.ring->next_tally < session.tally_count) {
        uint32_t number = session.ring->next_tally++;
        if (number < session.tally_count && !atomic_exchange(&session.tallies[number].taken, 1))
            return &session.tallies[number];
    }
    return NULL;
}

struct announcement {
    struct site *site;
    uint32_t part;
    const struct call *call;    /* for entries */
    const struct site *entries; /* for returns */
    uint32_t row;
};

static size_t frame_bytes(const struct announcement *announcement) {
    const struct call *call = announcement->call;
    struct dl_find_object object;
    if (!call)
        return 0;
    bool from_jit_code =
        announcement->site->is_native && _dl_find_object((void *)call->caller, &object) != 0;
    return (from_jit_code ? 1 : call->word_count) * sizeof *call->frames;
}

static void announce(void *argument) {
    const struct announcement *announcement = argument;
    struct site *site = announcement->site;
    if (announcement->call && !site->whole)
        site->whole = sites_derived(site->function, ALL_CALLERS);
    struct tally *tally = site->tally ? site->tally : take_tally();
    if (!tally)
        return;
    const struct record_tally record = {
        .tally = (uint32_t)(tally - session.tallies),
        .version = tally->version + 1,
        .part = announcement->part,
        .entries_tally = announcement->entries
                             ? (uint32_t)(announcement->entries->tally - session.tallies)
                             : TALLY_LIMIT,
        .row = announcement->row,
        .before = tally->sums,
    };
    site->tally = tally;
    if (!session_send_surely(RECORD_TALLY, &record, sizeof record,
                             announcement->call ? announcement->call->frames : NULL,
                             frame_bytes(announcement)))
        return;
    tally->sums.worst = 0;
    tally->version = record.version;
    site->stamp = stamp_for(announcement->part);
}

__attribute__((cold, noinline)) static void renew(struct site *site, uint32_t part,
                                                  const struct call *call,
                                                  const struct site *entries, uint32_t row) {
    hook_aside(announce, &(struct announcement){site, part, call, entries, row});
}

/* One instruction, which no signal handler can split. Only this thread writes there. */
#define ADD(place, amount) __asm__("add %1, %0" : "+m"(place) : "r"((__typeof__(place))(amount)))

bool counts_begin(struct site *site, const struct call *call) {
    uint32_t part = atomic_load_explicit(&session.ring->steering.part, memory_order_relaxed);
    if (site && site->stamp != stamp_for(part))
        renew(site, part, call, NULL, 0);
    if (!site || !site->stamp) {
        session.ring->lost_calls++;
        return false;
    }
    ADD(site->tally->sums.entries, 1);
    return true;
}

/* `covered` is all the time that this thread has billed to the function. What it grows by during a
 * call went to calls within, and is not billed again. */
void counts_watch(const struct site *site, struct activation *activation) {
    activation->part = (uint32_t)(site->stamp >> 44);
    activation->covered = site->whole ? site->whole->covered : 0;
}

void counts_end(const struct activation *activation, uint64_t now) {
    struct site *entries = site_by_number(activation->site);
    uint64_t ticks = now > activation->start ? now - activation->start : 0, own_ticks = ticks;
    if (entries->whole && entries->owner == current_thread) {
        uint64_t within = entries->whole->covered - activation->covered;
        own_ticks = ticks > within ? ticks - within : 0;
        ADD(entries->whole->covered, own_ticks);
    }
    unsigned row = tally_row(ticks);
    struct site *site = entries->last_rows[row % 2];
    if (!site || site->caller != (row | SITE_DERIVED) || site->owner != current_thread)
        entries->last_rows[row % 2] = site = sites_derived(activation->site, row);
    if (site && site->stamp != stamp_for(activation->part))
        renew(site, activation->part, NULL, entries, row);
    if (!site || !site->stamp)
        return;
    struct tally_sums *sums = &site->tally->sums;
    ADD(sums->total, own_ticks);
    if (ticks > sums->worst)
        sums->worst = ticks;
    ADD(sums->buckets[tally_bucket(ticks, row)], 1);
}
