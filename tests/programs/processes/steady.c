/* Computes the same sums in threads and children, whatever happens around it. */
#include "acts.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 20, MEGABYTE = 1 << 20 };

static uint64_t next(uint64_t x) {
    return x * 6364136223846793005 + 1442695040888963407;
}

DISTINCT static void *compute(void *seed) {
    uint64_t x = (uintptr_t)seed;
    for (int i = 0; i < 4000000; i++)
        x = next(x ^ x >> 31);
    return (void *)(uintptr_t)x;
}

static void child(void) {
    exit((int)((uintptr_t)compute(act_arguments) != 0));
}

/* A child that somebody kills is run again. */
static void run_child(void) {
    for (int status = 0; status != W_EXITCODE(1, 0);) {
        pid_t pid = fork();
        if (pid == 0)
            _exit(execl(act_arguments[0], act_arguments[0], "child", NULL) ? 2 : 3);
        insist(pid > 0 && waitpid(pid, &status, 0) == pid && status != W_EXITCODE(2, 0), "child");
    }
}

static void run_rounds(void (*between)(void)) {
    puts("ready");
    for (uintptr_t round = 0; round < ROUNDS; round++) {
        pthread_t other;
        void *theirs = NULL;
        bool has_thread = pthread_create(&other, NULL, compute, (void *)(round + 100)) == 0;
        void *ours = compute((void *)round);
        if (between)
            between();
        run_child();
        if (has_thread)
            pthread_join(other, &theirs);
        printf("%p %p\n", ours, theirs);
    }
}

static void work(void) {
    run_rounds(NULL);
}

/* As a wild pointer would, in any System V memory that can be written. Its beginning matters most.
 */
static void scribble_once(void) {
    static uint64_t x;
    x = x ? x : strtoull(act_arguments[2], NULL, 10);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; maps && fgets(line, sizeof line, maps);) {
        char *rest;
        uint64_t *start = (uint64_t *)strtoull(line, &rest, 16),
                 *end = (uint64_t *)strtoull(rest + 1, NULL, 16);
        for (int i = 0; strstr(line, " rw-s ") && strstr(line, "/SYSV") && i < 2000; i++) {
            size_t reach = (size_t)(end - start) >> (x = next(x)) % 16;
            start[((x = next(x)) >> 20) % (reach + 1) % (size_t)(end - start)] = x >> x % 64;
        }
    }
    insist(maps && fclose(maps) == 0, "maps");
}

static void scribble(void) {
    run_rounds(scribble_once);
}

/* Takes nearly all that it allows itself. */
static void tighten(void) {
    struct rlimit limit = {(rlim_t)72 * MEGABYTE, (rlim_t)80 * MEGABYTE};
    insist(setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0, "limit");
    void *memory = mmap(NULL, (size_t)64 * MEGABYTE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%lu %lu %d\n", limit.rlim_cur, limit.rlim_max, memory != MAP_FAILED);
    execlp("sh", "sh", "-c", "ulimit -v; ulimit -Hv", NULL);
}

int main(int count, char **arguments) {
    (void)count;
    return perform_act(arguments,
                       (struct act[]){ACT(work), ACT(child), ACT(scribble), ACT(tighten), {0}});
}
