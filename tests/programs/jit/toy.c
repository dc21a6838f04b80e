/* The smallest JIT: a counting loop, written to one address under several names. */
#include "acts.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char with_frame[] = "\x55\x48\x89\xe5"         /* push rbp; mov rbp, rsp */
                                 "\x48\x83\xef\x01\x75\xfa" /* 1: sub rdi, 1; jnz 1b */
                                 "\xc9\xc3";                /* leave; ret */
static char *code, map_path[64];

static FILE *open_map(void) {
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    return fopen(map_path, "w");
}

static void name(FILE *map, const char *text) {
    fprintf(map, "0x%lx 0x%zx %s\n", (unsigned long)code, sizeof with_frame, text);
}

DISTINCT static void run(const char *entry, double seconds) {
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        ((void (*)(long))entry)(500000);
}

static void reuse(void) {
    FILE *map = open_map();
    for (int round = 0; round < 30; round++) {
        name(map, round % 2 ? "second one" : "first;one");
        fflush(map);
        run(code, round % 2 ? 0.01 : 0.03);
    }
    unlink(map_path);
}

static void buffered(void) {
    FILE *map = open_map();
    name(map, "named late");
    run(code, 0.2);
    fclose(map);
    unlink(map_path);
}

static void frameless(void) {
    FILE *map = open_map();
    name(map, "leaf");
    fclose(map);
    code[10] = '\xc3';
    run(code + 4, 0.2);
    unlink(map_path);
}

static void forked(void) {
    FILE *map = open_map();
    name(map, "inherited");
    fclose(map);
    if (fork() == 0) {
        run(code, 0.2);
        _exit(0);
    }
    wait(NULL);
    unlink(map_path);
}

/* As if an earlier process with this pid had left its map behind. */
static void stale(void) {
    FILE *map = open_map();
    name(map, "someone else's");
    fflush(map);
    futimens(fileno(map), (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}});
    run(code, 0.2);
    unlink(map_path);
}

/* Returns the mapping to run. `code` becomes the one to write to. */
static char *map_twice(void) {
    int memory = memfd_create("toy", 0);
    if (ftruncate(memory, 8192) != 0)
        abort();
    code = (char *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0) + 4096;
    memcpy(code, with_frame, sizeof with_frame);
    return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, memory, 4096);
}

static void run_as(const char *entry, const char *text) {
    FILE *map = open_map();
    name(map, text);
    fclose(map);
    run(entry, 0.2);
    unlink(map_path);
}

static void in_memfd(void) {
    code = map_twice();
    run_as(code, act_arguments[2] ?: "shared");
}

static void named_where_written(void) {
    run_as(map_twice(), "shared");
}

int main(int argc, char **argv) {
    (void)argc;
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, with_frame, sizeof with_frame);
    return perform_act(argv, (struct act[]){ACT(reuse),
                                            ACT(buffered),
                                            ACT(frameless),
                                            ACT(forked),
                                            ACT(stale),
                                            ACT(in_memfd),
                                            ACT(named_where_written),
                                            {0}});
}
