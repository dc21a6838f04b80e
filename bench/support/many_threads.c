/* Keeps THREADS threads alive at once, of which each computes for MILLISECONDS under 40 frames.
 * Prints the process's resident KiB at that moment. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_barrier_t all_done;
static long work_ns;

__attribute__((noinline)) static long descend(int depth) { // NOLINT(misc-no-recursion)
    volatile long result = depth ? descend(depth - 1) : 0;
    for (struct timespec used = {0}; !depth && used.tv_sec * 1000000000 + used.tv_nsec < work_ns;) {
        for (int i = 0; i < 50000; i++)
            result = result + i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return result;
}

static void *work(void *unused) {
    descend(40);
    pthread_barrier_wait(&all_done);
    pthread_barrier_wait(&all_done);
    return unused;
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    long threads = strtol(arguments[1], NULL, 10);
    work_ns = strtol(arguments[2], NULL, 10) * 1000000;
    pthread_barrier_init(&all_done, NULL, (unsigned)threads + 1);
    for (long i = 0; i < threads; i++)
        if (pthread_create(&(pthread_t){0}, NULL, work, NULL) != 0)
            return 1;
    pthread_barrier_wait(&all_done);
    FILE *memory = fopen("/proc/self/smaps_rollup", "r");
    for (char line[256]; memory && fgets(line, sizeof line, memory);)
        if (strncmp(line, "Rss:", 4) == 0)
            printf("%ld\n", strtol(line + 4, NULL, 10));
    return !memory || fclose(memory);
}
