/* Turns the log of --memory into the recording's executions, once the run is over. */
#pragma once

#include "collect/shared_ring.h"
#include "collect/trace/caches.h"
#include "collect/trace/places.h"

/* `caches` holds each `struct traced_cache` by its number. */
void executions_write(struct trace_context *context, const struct table *caches,
                      struct places *places, const struct shared_ring *shared,
                      uint64_t monotonic_ns);
