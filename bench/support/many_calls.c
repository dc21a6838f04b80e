/* Makes as many calls as its argument says. Prints the nanoseconds of CPU time that each took,
 * those of calls of another function, and its peak memory in KiB. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#define STEP(name)                                                                                 \
    __attribute__((noinline)) static unsigned long name(unsigned long x) {                         \
        __asm__ volatile("# " #name : "+r"(x));                                                    \
        return (x ^ x >> 7) * 0x9e3779b97f4a7c15 + 1;                                              \
    }

STEP(counted)
STEP(unmatched)

static double ns_per_call(unsigned long (*volatile step)(unsigned long), long count) {
    struct timespec start, end;
    unsigned long x = 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (long i = 0; i < count; i++)
        x = step(x);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           (double)count;
}

int main(int argument_count, char **arguments) {
    long count = argument_count > 1 ? strtol(arguments[1], NULL, 10) : 1;
    double first = ns_per_call(counted, count), second = ns_per_call(unmatched, 20 * count);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %f %ld\n", first, second, usage.ru_maxrss);
    return 0;
}
