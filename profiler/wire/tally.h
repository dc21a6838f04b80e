/* Counts of calls. They lie in shared memory, so they survive whatever ends the program, and they
 * only grow. One thread writes each, and says with a RECORD_TALLY what it stands for from then on.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { TALLY_BUCKETS = 16, TALLY_ROWS = 61, TALLY_LIMIT = 1 << 20 };

/* A tally counts either entries or, for one row of their histogram, returns. Times are in ticks. */
struct tally_sums {
    uint64_t entries;
    uint64_t total;
    uint64_t worst; /* since the last record */
    uint32_t buckets[TALLY_BUCKETS];
};

struct tally {
    _Alignas(128) _Atomic uint32_t taken; /* by an agent; the collector gives it back */
    _Atomic uint32_t version;             /* how many records have spoken of it */
    struct tally_sums sums;
};

/* For entries, the frames follow: the callee's, then as many of its callers' as it takes. */
struct record_tally {
    uint32_t tally, version, part;
    uint32_t entries_tally, row; /* for returns; and otherwise TALLY_LIMIT */
    struct tally_sums before;    /* all up to these sums belongs to the last record */
};

/* Row 0 has the durations below 16 ticks, and each later row an octave. */
static inline unsigned tally_row(uint64_t ticks) {
    return 60 - (unsigned)__builtin_clzll(ticks | 15);
}

static inline unsigned tally_bucket(uint64_t ticks, unsigned row) {
    return ticks >> (row ? row - 1 : 0) & (TALLY_BUCKETS - 1);
}

static inline uint64_t tally_bucket_middle(unsigned row, unsigned bucket) {
    return row ? (uint64_t)(2 * (TALLY_BUCKETS + bucket) + 1) << (row - 1) >> 1 : bucket;
}
