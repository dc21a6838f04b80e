/* A thread that is busy before the start marker and after the stop marker, which another one meets.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <valgrind/callgrind.h>

#define KEEP __attribute__((noinline))

enum { BEFORE, STARTED, WORKED, STOPPED };
static _Atomic int stage;

/* Long enough for any clock to tick. */
static void await(int wanted) {
    while (stage != wanted)
        continue;
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 100);
}

KEEP void work(void) {
    __asm__ volatile("nop");
}

static void *stand_by(void *unused) {
    await(STARTED);
    work();
    stage = WORKED;
    await(STOPPED);
    work();
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, stand_by, NULL);
    CALLGRIND_START_INSTRUMENTATION;
    stage = STARTED;
    await(WORKED);
    CALLGRIND_STOP_INSTRUMENTATION;
    stage = STOPPED;
    return pthread_join(thread, NULL);
}
