/* Rewriting a class stays within its room. */
#include "tests/fuzz/fuzz.h"

#include "base/memory.h"
#include "runtimes/jvm/agent/class_file.h"

static bool is_chosen(const void *context, const char *name, size_t length) {
    return context && (!length || name[length - 1] % 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static uint32_t scratch[CLASS_FILE_SCRATCH_WORDS];
    CLEANUP(cleanup_free) uint8_t *result = memory_zeroed(class_file_room(size), 1);
    struct class_rewrite rewrite = {bytes, size, is_chosen, "some", scratch, result, false};
    size_t result_size = class_file_mark_entries(&rewrite);
    INSIST(!result_size || result_size > size);
    return 0;
}
