#include "collect/hooks/tallies.h"

#include <string.h>

struct tally_meaning {
    const struct live_process *process; /* NULL if the tally is free */
    uint32_t version;
    uint32_t frame, caller, thread, part;
    uint32_t row;
    bool was_ended; /* at the last harvest. Its other threads may have run on for a moment. */
    struct tally_sums written;
};

static uint64_t to_ns(const struct tallies *tallies, uint64_t ticks) {
    return (uint64_t)((double)ticks * 1e6 / (double)tallies->shared->wishes->ticks_per_ms);
}

static void take_growth(struct tallies *tallies, struct tally_meaning *meaning,
                        const struct tally_sums *sums) {
    const struct tally_sums *written = &meaning->written;
    if (!meaning->frame || sums->entries < written->entries || sums->total < written->total ||
        memcmp(sums, written, sizeof *sums) == 0)
        return;
    struct duration durations[TALLY_BUCKETS];
    struct calls calls = {meaning->frame,
                          meaning->caller,
                          meaning->thread,
                          meaning->part,
                          .count = sums->entries - written->entries,
                          .total_ns = to_ns(tallies, sums->total - written->total),
                          .worst_ns = to_ns(tallies, sums->worst),
                          .durations = durations};
    for (unsigned i = 0; i < TALLY_BUCKETS; i++)
        if (sums->buckets[i] != written->buckets[i])
            durations[calls.duration_count++] =
                (struct duration){to_ns(tallies, tally_bucket_middle(meaning->row, i)),
                                  (uint32_t)(sums->buckets[i] - written->buckets[i])};
    call_log_add(&tallies->unwritten, &calls);
    meaning->written = *sums;
}

void tallies_follow(struct tallies *tallies, struct live_process *process,
                    const struct record *header, struct cursor *body) {
    struct record_tally record;
    if (!cursor_read(body, &record, sizeof record) ||
        record.tally >= tallies->shared->tally_count || record.row >= TALLY_ROWS)
        return;
    while (tallies->meanings.count <= record.tally)
        array_push(&tallies->meanings, (struct tally_meaning){0});
    struct tally_meaning *meaning = &tallies->meanings.items[record.tally];
    take_growth(tallies, meaning, &record.before);

    struct calls calls = {0};
    if (record.entries_tally < tallies->meanings.count) {
        const struct tally_meaning *entries = &tallies->meanings.items[record.entries_tally];
        calls = (struct calls){
            .frame = entries->frame, .caller = entries->caller, .thread = entries->thread};
    } else if (record.entries_tally == TALLY_LIMIT) {
        samples_name_call(tallies->samples, process, header, body, &calls);
        calls.thread =
            processes_thread(tallies->samples->processes, process, header->tid, false)->id;
    }
    *meaning = (struct tally_meaning){
        process,      record.version,
        calls.frame,  calls.caller,
        calls.thread, scope_part(tallies->scope, record.part, header->time_ns),
        record.row,   .written = record.before};
    meaning->written.worst = 0;
}

static void give_back(struct tallies *tallies, uint32_t number) {
    struct tally *tally = &tallies->shared->tallies[number];
    tallies->meanings.items[number] = (struct tally_meaning){0};
    tally->sums = (struct tally_sums){0};
    tally->taken = 0;
    if (number < tallies->shared->ring->next_tally)
        tallies->shared->ring->next_tally = number;
}

/* The version is read last: if it has not changed, the sums have the meaning that we know. */
void tallies_harvest(struct tallies *tallies, bool urgent) {
    enum { ROWS_PER_HARVEST = 500 };
    for (uint32_t i = 0; i < tallies->meanings.count; i++) {
        struct tally_meaning *meaning = &tallies->meanings.items[i];
        if (!meaning->process)
            continue;
        const struct tally *tally = &tallies->shared->tallies[i];
        struct tally_sums sums = tally->sums;
        atomic_thread_fence(memory_order_acquire);
        bool is_current = tally->version == meaning->version;
        if (is_current)
            take_growth(tallies, meaning, &sums);
        if (meaning->was_ended && is_current)
            give_back(tallies, i);
        else
            meaning->was_ended = meaning->process->has_ended;
    }
    if (!urgent && tallies->unwritten.rows.count > ++tallies->harvests_unwritten * ROWS_PER_HARVEST)
        return;
    tallies->harvests_unwritten = 0;
    struct writer *writer = tallies->samples->processes->writer;
    for (size_t i = 0; i < tallies->unwritten.rows.count; i++) {
        struct calls calls = call_log_row(&tallies->unwritten, i);
        writer_calls(writer, &calls);
    }
    call_log_free(&tallies->unwritten);
    if (tallies->shared->ring->lost_calls)
        writer_note(writer,
                    "Some calls were not counted: there were over a million pairs of caller "
                    "and callee, or the collector fell behind.");
}

void tallies_free(struct tallies *tallies) {
    array_free(&tallies->meanings);
    call_log_free(&tallies->unwritten);
}
