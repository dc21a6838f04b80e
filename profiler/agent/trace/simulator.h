/* Runs a thread's fetches and accesses through a model of the processor's caches, for --cache. It has
 * its own I1 and D1, and shares its process's LL.
 *
 * Translated code only appends to its cache's stream, and this catches up in batches. An entry is a
 * block's `script` and then its words; or a call's costs, with a mark. */
#pragma once

#include "agent/trace/cache.h"

enum { STREAM_CALL_BEGINS = 1, STREAM_CALL_ENDS = 2 };

/* Each is false if there is no memory. */
bool simulator_start(void);
bool simulator_equip(struct cache *cache);

/* The stream is full when the third byte of its end's address has changed. */
static inline uint64_t *simulator_stream_start(struct cache *cache) {
    return (uint64_t *)((((uintptr_t)cache->stream + 0xffff) & ~(uintptr_t)0xffff) + 0xc000);
}

/* Works out what every execution of a block or a cut has in common. Needs the lock. */
void simulator_prepare(struct cache *cache, struct fragment *block);

/* Empties the stream. The thread must not be inside a block that has accesses to come. */
void simulator_run(struct cache *cache);
