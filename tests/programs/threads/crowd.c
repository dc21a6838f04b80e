/* Threads, and how their time is shared out. A line "spent NAME SECONDS" is the truth. */
#include "acts.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <threads.h>
#include <unistd.h>

static double computed, in_kernel, first_half, second_half;

DISTINCT static void compute(void) {
    computed += spend(0.002);
}

DISTINCT static void call_kernel(int source) {
    static char bytes[400000];
    double before = thread_seconds();
    insist(read(source, bytes, sizeof bytes) > 0, "read");
    in_kernel += thread_seconds() - before;
}

static void user_and_kernel(void) {
    int source = open("/dev/urandom", O_RDONLY);
    while (computed < 0.6 || in_kernel < 0.6) {
        compute();
        call_kernel(source);
    }
    printf("spent compute %f\nspent call_kernel %f\n", computed, in_kernel);
}

DISTINCT static void early(void) {
    first_half += spend(0.0002);
}

DISTINCT static void late(void) {
    second_half += spend(0.0004);
}

static void *mayfly(void *unused) {
    early();
    late();
    return unused;
}

static void run(void *(*routine)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

static void mayflies(void) {
    for (int count = 0; count < 2000; count++)
        run(mayfly);
    printf("spent early %f\nspent late %f\n", first_half, second_half);
}

static void *short_spin(void *unused) {
    spend(0.002);
    return unused;
}

/* open() must always return the lowest free number, whatever other threads are starting. */
static void descriptors(void) {
    int surprises = 0;
    for (int round = 0; round < 200; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, short_spin, NULL);
        while (pthread_tryjoin_np(thread, NULL) != 0) {
            int descriptor = open("/dev/null", O_RDONLY);
            surprises += descriptor != 3;
            close(descriptor);
        }
    }
    printf("%d surprises\n", surprises);
}

DISTINCT static int standard_thread(void *unused) {
    (void)unused;
    spend(0.1);
    return 42;
}

static volatile int timer_done;

DISTINCT static void timer_thread(union sigval unused) {
    (void)unused;
    spend(0.1);
    timer_done = 1;
}

DISTINCT static void *cancelled_thread(void *unused) {
    pthread_setname_np(pthread_self(), "doomed");
    spend(0.1);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return unused;
}

static void kinds(void) {
    thrd_t standard;
    int result;
    thrd_create(&standard, standard_thread, NULL);
    thrd_join(standard, &result);
    printf("result %d\n", result);
    run(cancelled_thread);

    timer_t timer;
    timer_create(
        CLOCK_MONOTONIC,
        &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = timer_thread},
        &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    while (!timer_done)
        usleep(1000);
}

static pthread_barrier_t all_there;

DISTINCT static void *one_of_many(void *unused) {
    pthread_barrier_wait(&all_there);
    spend(0.002);
    return unused;
}

static void many(void) {
    enum { COUNT = 400 };
    pthread_t threads[COUNT];
    pthread_barrier_init(&all_there, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        insist(pthread_create(&threads[i], NULL, one_of_many, NULL) == 0, "pthread_create");
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    (void)argc;
    return perform_act(
        argv,
        (struct act[]){
            ACT(user_and_kernel), ACT(mayflies), ACT(descriptors), ACT(kinds), ACT(many), {0}});
}
