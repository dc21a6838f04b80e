/* Stands in for libFuzzer: tries an empty input, and each file that is named. */
#include "tests/fuzz/fuzz.h"

int main(int count, char **paths) {
    static uint8_t bytes[1 << 20];
    LLVMFuzzerTestOneInput(bytes, 0);
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        INSIST(file);
        size_t size = fread(bytes, 1, sizeof bytes, file);
        INSIST(feof(file) && fclose(file) == 0);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    return 0;
}
