/* What the two halves of the reader share, as they take a chunk's messages into a recording. */
#pragma once

#include "base/memory.h"
#include "recording/reader.h"

#include <protobuf-c/protobuf-c.h>

/* The functions that take a part of a chunk return what is wrong with it, or NULL. */
typedef const char *fault;

static inline void *own(struct recording *recording, void *block) {
    array_push(&recording->owned, block);
    return block;
}

static inline const char *take_text(struct recording *recording, ProtobufCBinaryData text) {
    return text.len ? own(recording, memory_copy(text.data, text.len)) : "";
}

static inline bool names_one_of(uint32_t id, size_t count) {
    return id > 0 && id < count;
}
