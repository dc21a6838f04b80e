/* All that the collector knows of a run. It takes the agent's records, in order, and writes the
 * recording. One thread at a time may use it. */
#pragma once

#include "collect/command.h"
#include "collect/processes.h"
#include "collect/ring_reader.h"
#include "collect/shared_ring.h"

struct collection;

/* Takes the writer. The ring is read only for its counts. */
struct collection *collection_new(struct writer *writer, struct shared_ring *shared,
                                  const struct origin *origin, bool no_source);

void collection_add_command(struct collection *collection, const struct command *command);
void collection_add(struct collection *collection, const struct drained_record *record,
                    const uint8_t *batch_bytes);

/* Both return an error at the first failure to write, and never again. All records up to the time
 * must have been added. An urgent flush keeps nothing back. */
struct error *collection_flush(struct collection *collection, uint64_t monotonic_ns, bool urgent);
struct error *collection_close(struct collection *collection, const struct command *command,
                               const struct command_end *end, uint64_t monotonic_ns);
