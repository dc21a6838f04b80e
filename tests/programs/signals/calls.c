/* System calls, and what signals do to them. Each act prints how often something went wrong. */
#include "acts.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static void errno_kept(void) {
    long changes = 0;
    for (double end = thread_seconds() + 0.3; thread_seconds() < end;) {
        errno = EDOM;
        for (int turn = 0; turn < 100000; turn++)
            changes += *(volatile int *)&errno != EDOM;
    }
    printf("%ld\n", changes);
}

static void sleeps(void) {
    const struct timespec moment = {.tv_nsec = 10000};
    int interruptions = 0, poller = epoll_create1(0);
    for (int round = 0; round < 1500; round++) {
        spend(0.00005);
        interruptions += nanosleep(&moment, NULL) < 0;
        interruptions += ppoll(NULL, 0, &moment, NULL) < 0;
        interruptions +=
            epoll_pwait2(poller, &(struct epoll_event){0}, 1, &moment, NULL) < 0 && errno == EINTR;
    }
    printf("%d\n", interruptions);
}

static volatile int alarms, restarts;

static void on_alarm(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    restarts += registers[REG_RCX] == registers[REG_RIP] + 2; /* rewound to `syscall` */
    alarms++;
}

static void start_alarms(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 83}, {0, 83}}, NULL);
}

/* A handler without SA_RESTART is how programs put a time limit on a read. */
static void timed_reads(void) {
    int ends[2];
    char byte;
    insist(pipe(ends) == 0, "pipe");
    start_alarms();
    while (alarms < 15000) {
        long result = SYS_read;
        __asm__ volatile("xor %%ecx, %%ecx; syscall; mov $0, %%ecx"
                         : "+a"(result)
                         : "D"((long)ends[0]), "S"(&byte), "d"(1L)
                         : "rcx", "r11", "memory");
    }
    printf("%d\n", restarts);
}

static void suspensions(void) {
    sigset_t alarm, open;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, &open);
    start_alarms();
    int empty_returns = 0;
    for (int before; (before = alarms) < 15000;) {
        if (before % 2)
            sigsuspend(&open);
        else
            ppoll(NULL, 0, NULL, &open);
        empty_returns += alarms == before;
    }
    printf("%d\n", empty_returns);
}

int main(int argc, char **argv) {
    (void)argc;
    return perform_act(
        argv,
        (struct act[]){ACT(errno_kept), ACT(sleeps), ACT(timed_reads), ACT(suspensions), {0}});
}
