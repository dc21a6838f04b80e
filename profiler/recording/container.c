#include "recording/container.h"

#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>

/* The header is a skippable zstd frame of eight bytes, so that `zstd -d` opens a recording. The
 * last two bytes are the version, low byte first. */
static const char magic[] = "\x53\x2a\x4d\x18\x08\0\0\0strata";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_SIZE = MAGIC_SIZE + 2 };

static const struct {
    const char *start, *what, *reader;
} foreign_files[] = {
    {"PERFILE2", "a perf.data file", "perf report"},
    {"FLR", "a Java Flight Recorder file", "jfr print"},
    {"gmon", "a gprof profile", "gprof"},
    {"# callgrind format", "a Callgrind profile", "callgrind_annotate"},
    {"version: 1\ncreator: callgrind", "a Callgrind profile", "callgrind_annotate"},
    {"desc: I1 cache", "a Cachegrind profile", "cg_annotate"},
    {"JAVA PROFILE", "a Java heap dump", NULL},
    {"DTiJ", "a jitdump file", NULL},
    {"\177ELF", "a program or a library", NULL},
    {"#!", "a script", NULL},
    {"\x1f\x8b", "a gzip file, as a pprof profile is", NULL},
    {"PK\3\4", "a zip or jar file", NULL},
    {"<!DOCTYPE html", "a web page", NULL},
    {"{", "a JSON file", NULL},
};

void container_put_header(byte_array *output) {
    for (size_t i = 0; i < MAGIC_SIZE; i++)
        array_push(output, magic[i]);
    array_push(output, CONTAINER_VERSION & 0xff);
    array_push(output, CONTAINER_VERSION >> 8);
}

void container_put_chunk(byte_array *output, const void *chunk, size_t size) {
    size_t room = ZSTD_compressBound(size);
    array_reserve(output, room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        memory_exhausted();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t written = ZSTD_compress2(context, output->items + output->count, room, chunk, size);
    if (ZSTD_isError(written)) /* with that much room, only allocation can fail */
        memory_exhausted();
    output->count += written;
    ZSTD_freeCCtx(context);
}

static struct error *foreign_file(const char *path, const char *start) {
    static const char advice[] = "To make a recording: strata record -- COMMAND";
    for (size_t i = 0; i < LENGTH(foreign_files); i++) {
        if (strncmp(start, foreign_files[i].start, strlen(foreign_files[i].start)) != 0)
            continue;
        if (foreign_files[i].reader)
            return error_new("%s is not a strata recording but %s, which `%s` reads.\n%s", path,
                             foreign_files[i].what, foreign_files[i].reader, advice);
        return error_new("%s is not a strata recording but %s.\n%s", path, foreign_files[i].what,
                         advice);
    }
    return error_new("%s is not a strata recording.\n%s", path, advice);
}

static struct error *check_header(const char *path, const char *start, size_t size) {
    if (size == 0)
        return error_new("%s is empty. Record again.", path);
    if (memcmp(start, magic, size < MAGIC_SIZE ? size : MAGIC_SIZE) != 0)
        return foreign_file(path, start);
    if (size < HEADER_SIZE)
        return error_new("%s is cut short inside its header. Record again.", path);
    unsigned version = (uint8_t)start[MAGIC_SIZE] | (uint8_t)start[MAGIC_SIZE + 1] << 8;
    if (version == 0)
        return error_new("%s is damaged: its header has no version. Record again.", path);
    if (version > CONTAINER_VERSION)
        return error_new("%s has format version %u, and this strata reads up to version %d.\n"
                         "Read it with a newer strata.",
                         path, version, CONTAINER_VERSION);
    return NULL;
}

/* By what the chunks say of themselves, so nothing is unpacked. */
static uint64_t expanded_size(struct cursor body) {
    uint64_t total = 0;
    for (size_t size; !ZSTD_isError(size = ZSTD_findFrameCompressedSize(body.at, body.left));) {
        unsigned long long content = ZSTD_getFrameContentSize(cursor_take(&body, size), size);
        if (content > CONTAINER_CHUNK_LIMIT)
            break;
        total += content;
    }
    return total;
}

static struct error *too_large(const char *path) {
    return error_new("%s expands to more than the limit of %d GiB.\n"
                     "Record a shorter run, or at a lower rate with -F.",
                     path, (int)(CONTAINER_SIZE_LIMIT >> 30));
}

struct error *container_read(const char *path, byte_array *body) {
    CLEANUP(cleanup_fclose) FILE *file = fopen(path, "rbe");
    if (!file)
        return error_errno("cannot open %s", path);

    /* The header comes first, so that a huge file of another kind is refused at once. */
    char start[64] = "";
    size_t size = fread(start, 1, sizeof start - 1, file);
    if (ferror(file))
        return error_errno("cannot read %s", path);
    struct error *error = check_header(path, start, size);
    if (error)
        return error;

    struct stat status;
    if (fstat(fileno(file), &status) == 0 && (uint64_t)status.st_size > CONTAINER_SIZE_LIMIT)
        return too_large(path);
    for (size_t i = HEADER_SIZE; i < size; i++)
        array_push(body, start[i]);
    while (!feof(file) && !ferror(file) && body->count <= CONTAINER_SIZE_LIMIT) {
        array_reserve(body, 1 << 16);
        body->count += fread(body->items + body->count, 1, body->capacity - body->count, file);
    }
    if (ferror(file))
        return error_errno("cannot read %s", path);
    bool fits = body->count <= CONTAINER_SIZE_LIMIT &&
                expanded_size((struct cursor){.at = body->items, .left = body->count}) <=
                    CONTAINER_SIZE_LIMIT;
    return fits ? NULL : too_large(path);
}

bool container_is_recording(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    CLEANUP(cleanup_fclose) FILE *file = fopen(path, "rbe");
    char start[MAGIC_SIZE];
    return file && fread(start, sizeof start, 1, file) && memcmp(start, magic, sizeof start) == 0;
}

/* On a byte that no file reaches, since some network file systems refuse to read locked ones. */
static const struct flock writers_lock = {.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1};

void container_mark_being_written(int descriptor) {
    fcntl(descriptor, F_OFD_SETLK, &writers_lock);
}

bool container_is_being_written(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    CLEANUP(cleanup_close) int file = open(path, O_RDONLY | O_CLOEXEC);
    struct flock holder = writers_lock;
    return fcntl(file, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
}

enum chunk_state container_next_chunk(struct cursor *body, byte_array *chunk) {
    size_t frame_size = ZSTD_findFrameCompressedSize(body->at, body->left);
    if (ZSTD_isError(frame_size))
        return ZSTD_getErrorCode(frame_size) == ZSTD_error_srcSize_wrong ? CHUNK_CUT
                                                                         : CHUNK_DAMAGED;
    const void *frame = cursor_take(body, frame_size);
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);
    if (size > CONTAINER_CHUNK_LIMIT) /* as are the values for "unknown" and "error" */
        return CHUNK_DAMAGED;
    chunk->count = 0;
    array_reserve(chunk, size);
    if (ZSTD_decompress(chunk->items, size, frame, frame_size) != size)
        return CHUNK_DAMAGED;
    chunk->count = size;
    return CHUNK_WHOLE;
}
