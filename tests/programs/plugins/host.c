/* Loads a.plugin and b.plugin, by bare name through its RUNPATH, and does things to their files. */
#include "acts.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *load(const char *name, int flags) {
    void *plugin = dlopen(name, RTLD_NOW | flags);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return plugin;
}

static void run_and_unload(void *plugin, double seconds) {
    void (*run)(double) = dlsym(plugin, "plugin_run");
    run(seconds);
    dlclose(plugin);
}

static void in_turn(void) {
    for (int round = 0; round < 30; round++) {
        run_and_unload(load("a.plugin", 0), 0.015);
        run_and_unload(load("b.plugin", 0), 0.005);
    }
}

static int copy(const char *from, int to) {
    int source = open(from, O_RDONLY);
    insist(sendfile(to, source, NULL, 1 << 30) > 0, from);
    close(source);
    return to;
}

static void deleted_at_once(void) {
    close(copy("lib/a.plugin", creat("unpacked.tmp", 0700)));
    void *plugin = load("./unpacked.tmp", 0);
    unlink("unpacked.tmp");
    run_and_unload(plugin, 0.1);
}

static void overwritten(void) {
    for (int round = 0; round < 20; round++) {
        close(copy(round % 2 ? "lib/b.plugin" : "lib/a.plugin", creat("current.so", 0700)));
        run_and_unload(load("./current.so", 0), round % 2 ? 0.01 : 0.03);
    }
}

static void from_memory(void) {
    char path[64];
    int file = copy("lib/a.plugin", memfd_create("plugin", 0));
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *plugin = load(path, 0);
    close(file);
    run_and_unload(plugin, 0.1);
}

static void own_namespace(void) {
    run_and_unload(dlmopen(LM_ID_NEWLM, "a.plugin", RTLD_NOW), 0.1);
}

static void bound_deeply(void) {
    void *plugin = load("a.plugin", RTLD_DEEPBIND);
    void (*reset_signals)(void) = dlsym(plugin, "plugin_reset_signals");
    reset_signals();
    run_and_unload(plugin, 0.1);
}

/* A plugin that has the name of a library that libunwind needs. */
static void namesake(void) {
    run_and_unload(load("liblzma.so.5", 0), 0.1);
}

static void *churn(void *name) {
    for (int round = 0; round < 300; round++)
        run_and_unload(load(name, 0), 0.0005);
    return NULL;
}

static void from_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, churn, i % 2 ? "a.plugin" : "b.plugin");
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    (void)argc;
    return perform_act(argv, (struct act[]){ACT(in_turn),
                                            ACT(deleted_at_once),
                                            ACT(overwritten),
                                            ACT(from_memory),
                                            ACT(own_namespace),
                                            ACT(bound_deeply),
                                            ACT(namesake),
                                            ACT(from_threads),
                                            {0}});
}
