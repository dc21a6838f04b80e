#include "tests/fuzz/jit_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return read_jit_file(JITMAP_PERF_MAP, bytes, size);
}
