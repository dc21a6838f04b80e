/* Two threads count in thread-local variables: the program's, and then a plugin's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

#ifdef PLUGIN
static __thread volatile long in_plugin[4];

void count(int turn) {
    in_plugin[turn % 4] = turn;
}
#else
__thread volatile int preset = 5;
__thread volatile short zeroed[100];
static pthread_barrier_t both;

static void *work(void *plugin) {
    void (*count)(int) = (void (*)(int))dlsym(plugin, "count");
    pthread_barrier_wait(&both);
    for (int turn = 0; turn < 10; turn++) {
        zeroed[10 * turn] = (short)preset;
        count(turn);
    }
    return NULL;
}

int main(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    pthread_t other;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&other, NULL, work, plugin);
    work(plugin);
    pthread_join(other, NULL);
    return dlclose(plugin);
}
#endif
