/* The outside of a recording: a header, then chunks, each a zstd frame with a checksum. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
    CONTAINER_VERSION = 1,
    CONTAINER_CHUNK_LIMIT = 32 << 20, /* bytes, uncompressed */
};

/* The most bytes that one file may have, or its chunks expand to. */
#define CONTAINER_SIZE_LIMIT (UINT64_C(1) << 31)

typedef ARRAY(uint8_t) byte_array;

/* These append to `output`. */
void container_put_header(byte_array *output);
void container_put_chunk(byte_array *output, const void *chunk, size_t size);

/* Reads all that follows the header into `body`, or says what else the file is, or that it is too
 * large. */
struct error *container_read(const char *path, byte_array *body);

/* Whether the file starts as a recording does, of any version. */
bool container_is_recording(const char *path);

/* A writer holds a lock until it closes the file or dies, which tells a growing file from a cut
 * one. Where the file system has no locks, both seem cut. */
void container_mark_being_written(int descriptor);
bool container_is_being_written(const char *path);

enum chunk_state { CHUNK_WHOLE, CHUNK_CUT, CHUNK_DAMAGED };

/* Replaces the contents of `chunk` with the next one in `body`. */
enum chunk_state container_next_chunk(struct cursor *body, byte_array *chunk);
