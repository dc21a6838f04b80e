/* The run's log of block executions, for --memory. Translated code appends its own entries. Without
 * --memory, these do nothing. */
#pragma once

#include "agent/trace/cache.h"

extern struct trace_log *trace_log;

bool log_attach(void);

/* Once it is, tracing is over for the whole run. */
static inline bool log_is_full(void) {
    return trace_log && trace_log->used >= trace_wishes.log_bytes;
}

/* Says whose the cache's next entries are. */
void log_owner(const struct cache *cache);

/* Adds the calls that are on the stack, so that their variables can be named. */
void log_callers(const struct cache *cache);

/* Says that the entries so far were made before an object is unloaded. */
void log_before_unload(void);
