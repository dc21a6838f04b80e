/* Waits in several ways, and says for how long it really did, and what each call returned. */
#include "acts.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_MS = 200 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int ends[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static long in_sleep(void) {
    return nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL) + 1;
}

DISTINCT static long in_poll(void) {
    return poll(NULL, 0, PAUSE_MS) + 1;
}

DISTINCT static long in_epoll(void) {
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, PAUSE_MS) + 1;
}

DISTINCT static long in_raw_call(void) {
    return syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL) + 1;
}

DISTINCT static long in_short_sleeps(void) {
    long failures = 0;
    for (int i = 0; i < 2000; i++)
        failures += usleep(30) != 0;
    return failures + 1;
}

static void *hold_and_write(void *unused) {
    pthread_mutex_lock(&lock);
    usleep(PAUSE_MS * 1000);
    insist(write(ends[1], "x", 1) == 1, "write");
    usleep(PAUSE_MS * 1000);
    pthread_mutex_unlock(&lock);
    return unused;
}

DISTINCT static long in_read(void) {
    pthread_t other;
    insist(pipe(ends) == 0 && pthread_create(&other, NULL, hold_and_write, NULL) == 0, "pipe");
    char byte;
    return read(ends[0], &byte, 1) == 1;
}

DISTINCT static long in_lock(void) {
    return pthread_mutex_lock(&lock) + 1;
}

DISTINCT static long in_work(void) {
    return spend(PAUSE_MS / 1e3) > 0;
}

static void all_kinds(void) {
#define WAY(function)                                                                              \
    { #function, function }
    const struct {
        const char *name;
        long (*wait)(void);
    } ways[] = {WAY(in_sleep),        WAY(in_poll), WAY(in_epoll), WAY(in_raw_call),
                WAY(in_short_sleeps), WAY(in_read), WAY(in_lock),  WAY(in_work)};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        double start = now();
        insist(ways[i].wait() == 1, ways[i].name);
        printf("spent %s %f\n", ways[i].name, now() - start);
    }
}

DISTINCT static void *for_ever(void *unused) {
    while (!unused)
        pause();
    return unused;
}

/* The other thread's wait never ends. */
static void abandoned(void) {
    pthread_t other;
    insist(pthread_create(&other, NULL, for_ever, NULL) == 0, "pthread_create");
    double start = now();
    usleep(1800000);
    printf("spent for_ever %f\n", now() - start);
    raise(SIGKILL);
}

static pthread_barrier_t all_named;

static void *idle(void *unused) {
    pthread_setname_np(pthread_self(), "idler");
    pthread_barrier_wait(&all_named);
    return for_ever(unused);
}

/* Threads that hardly run, so that most are never sampled. */
static void pool(void) {
    enum { IDLERS = 100 };
    pthread_barrier_init(&all_named, NULL, IDLERS + 1);
    for (int i = 0; i < IDLERS; i++)
        insist(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0, "pthread_create");
    pthread_barrier_wait(&all_named);
    usleep(2 * PAUSE_MS * 1000);
}

static void *sign_off(void *unused) {
    spend(0.01);
    pthread_setname_np(pthread_self(), "finished");
    return unused;
}

static void outliving(void) {
    pthread_t other;
    double start = now();
    insist(pthread_create(&other, NULL, sign_off, NULL) == 0, "pthread_create");
    pthread_join(other, NULL);
    printf("spent sign_off %f\n", now() - start);
    usleep(2 * PAUSE_MS * 1000);
}

int main(int count, char **arguments) {
    (void)count;
    return perform_act(
        arguments, (struct act[]){ACT(all_kinds), ACT(abandoned), ACT(pool), ACT(outliving), {0}});
}
