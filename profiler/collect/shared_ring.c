#include "collect/shared_ring.h"

#include "wire/task_clock.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slightly off the round figure, so as not to run in step with the kernel's tick or with a loop of
 * the program's. */
static uint64_t period_for(unsigned frequency) {
    return 1009000000 / frequency;
}

/* A seccomp filter may kill for the attempt, so under one a child tries first. */
static bool perf_attempt_is_safe(uint64_t period_ns) {
    if (prctl(PR_GET_SECCOMP) <= 0)
        return true;
    /* With no exit signal, the child can be waited for even if SIGCHLD is ignored. */
    long child = system_call(SYS_clone, 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        task_clock_open(0, period_ns);
        system_call(SYS_close_range, ~0U, ~0U, 0);
        _exit(0);
    }
    int status;
    return child > 0 && waitpid((pid_t)child, &status, __WALL) == child && WIFEXITED(status);
}

/* The event is left open: a system's first takes milliseconds, and so the program is spared that.
 */
static bool perf_works(uint64_t period_ns) {
    return perf_attempt_is_safe(period_ns) && task_clock_open(0, period_ns) >= 0;
}

static void hold_life_sign(struct ring *ring) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&ring->collector_alive, &kind);
    pthread_mutex_lock(&ring->collector_alive);
}

struct error *shared_ring_create(struct shared_ring *shared, unsigned frequency) {
    int segment = shmget(IPC_PRIVATE, sizeof(struct ring), IPC_CREAT | 0600);
    if (segment < 0)
        return error_errno("cannot get %zu MB of System V shared memory (see ipcs -l)",
                           sizeof(struct ring) >> 20);
    struct ring *ring = shmat(segment, NULL, 0);
    struct error *error = ring == (void *)-1 ? error_errno("cannot attach shared memory") : NULL;
    shmctl(segment, IPC_RMID, NULL);
    if (error)
        return error;
    if (getrandom(&ring->cookie, sizeof ring->cookie, 0) < 0)
        return error_errno("cannot get a random number");
    ring->period_ns = period_for(frequency);
    ring->next_process = 1;
    ring->stalled_at = UINT32_MAX;
    hold_life_sign(ring);
    *shared = (struct shared_ring){
        .ring = ring,
        .ticket = {.segment = (uint64_t)segment,
                   .cookie = ring->cookie,
                   .may_use_perf = perf_works(ring->period_ns)},
    };
    return NULL;
}

/* Unlocking would follow list pointers that lie where the program could have overwritten them. */
void shared_ring_end(struct shared_ring *shared) {
    __atomic_store_n(&shared->ring->collector_alive.__data.__lock, 0, __ATOMIC_SEQ_CST);
}
