// Throws through many frames and out of a thread's start, and counts its own frames.
#include "spend.h"

#include <cstdio>
#include <execinfo.h>
#include <stdexcept>
#include <thread>

DISTINCT static void dive(int depth) {
    if (depth == 0)
        throw std::runtime_error("bottom");
    dive(depth - 1);
    STAY_ON_STACK();
}

int main() {
    std::thread([] {
        int caught = 0;
        for (int round = 0; round < 3000; round++) {
            try {
                dive(50);
            } catch (const std::runtime_error &) {
                caught++;
            }
        }
        void *frames[64];
        std::printf("%d caught, %d frames\n", caught, backtrace(frames, 64));
    }).join();
}
