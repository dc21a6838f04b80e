/* The shared memory through which every profiled process reaches the collector.
 *
 * It has several lanes, each a circular buffer with one writer at a time. A writer takes the first
 * free lane and publishes its record only when it is whole, so one that dies or stops halfway holds
 * up a single lane's space, and no other writer's records.
 *
 * The writer's functions are safe in a signal handler. The reader is collect/drain.c. */
#pragma once

#include "wire/records.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>

enum {
    RING_LANES = 32,
    RING_LANE_BYTES = 512 * 1024,
    RING_RECORD_LIMIT = 320 * 1024,
    RING_KNOWN_OBJECTS = 2048,
};

struct ring_lane {
    _Alignas(64) _Atomic uint32_t writer; /* a tid, or 0 */
    _Atomic uint64_t head, tail;          /* bytes ever written and read */
};

struct ring {
    /* Fixed before the command starts. */
    uint64_t cookie; /* tells this ring from another segment that was given its id */
    uint64_t period_ns;

    /* The collector holds this robust mutex, so the kernel marks it if the collector dies. */
    pthread_mutex_t collector_alive;

    _Atomic uint64_t next_order;
    _Atomic uint32_t next_process;
    _Atomic uint64_t lost_samples, lost_ns;
    _Atomic uint64_t lost_records; /* other than samples */

    _Atomic uint32_t doorbell;      /* a futex: ask for a drain now */
    _Atomic uint32_t drains;        /* a futex: counts finished drains */
    _Atomic uint32_t stalled_at;    /* a value of `drains` that somebody waited on in vain */
    _Atomic uint64_t drained_order; /* every record before this one has been seen */

    struct ring_lane lanes[RING_LANES];
    _Atomic uint64_t known_objects[RING_KNOWN_OBJECTS]; /* identities that the collector has open */
    _Alignas(4096) uint8_t bytes[RING_LANES][RING_LANE_BYTES];
};

bool ring_has_collector(const struct ring *ring);

/* Writes `header` and then `parts`, and fills in the header's size and order. Returns false if
 * there is no room. Samples leave some room for other records, on which their meaning depends. */
bool ring_write(struct ring *ring, struct record *header, const struct iovec *parts, int count);

/* Waits until the collector has seen every record written so far. Gives up after half a second, and
 * then nobody waits again until the collector has shown life. */
bool ring_wait_drained(struct ring *ring);

static inline uint64_t ring_padded(uint64_t size) {
    return (size + 7) & ~UINT64_C(7);
}
