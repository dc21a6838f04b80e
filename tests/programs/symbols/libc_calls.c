/* Spends its time in functions that glibc knows by several names. */
#include "../spend.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    static char buffer[1 << 16];
    int zeros = open("/dev/zero", O_RDONLY);
    while (thread_seconds() < 0.15) {
        for (int i = 0; i < 1000; i++) {
            void *volatile block = malloc(2000);
            free(block);
        }
    }
    while (thread_seconds() < 0.3)
        for (int i = 0; i < 100; i++)
            if (read(zeros, buffer, sizeof buffer) < 0)
                return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
