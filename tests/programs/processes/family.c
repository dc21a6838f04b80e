/* Starts copies of itself in every way there is, and ends in every way there is. */
#include "acts.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *no_variables[] = {NULL};

DISTINCT static void work(void) {
    spend(0.15);
}

static char **as_worker(void) {
    static char *arguments[] = {NULL, "work", NULL};
    arguments[0] = act_arguments[0];
    return arguments;
}

static void wait_for_child(void) {
    int status;
    wait(&status);
    printf("child ended with %d\n", status);
}

static void by_fork(void) {
    if (fork() == 0) {
        work();
        _exit(3);
    }
    wait_for_child();
}

static void by_vfork(void) {
    char **arguments = as_worker();
    if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        execve(arguments[0], arguments, no_variables);
        _exit(1);
    }
    wait_for_child();
}

static void by_spawn(void) {
    posix_spawn(&(pid_t){0}, act_arguments[0], NULL, NULL, as_worker(), no_variables);
    wait_for_child();
}

static void by_system(void) {
    clearenv();
    printf("%d\n", system("./family work"));
}

static void by_popen(void) {
    printf("%d\n", pclose(popen("exec ./family work", "r")));
}

static void by_descriptor(void) {
    fexecve(open(act_arguments[0], O_RDONLY), as_worker(), no_variables);
}

static void by_system_call(void) {
    syscall(SYS_execve, act_arguments[0], as_worker(), NULL);
}

static void *execute(void *unused) {
    execv(act_arguments[0], as_worker());
    return unused;
}

static void by_other_thread(void) {
    pthread_create(&(pthread_t){0}, NULL, execute, NULL);
    pause();
}

static void after_failed_exec(void) {
    FILE *junk = fopen("junk", "w");
    fputs("neither a program nor a script", junk);
    fchmod(fileno(junk), 0700);
    fclose(junk);
    execv("junk", as_worker());
    printf("%s\n", strerror(errno));
    execv("missing", as_worker());
    printf("%s\n", strerror(errno));
    work();
}

static void then_killed(void) {
    work();
    raise(SIGKILL);
}

static void then_crash(void) {
    work();
    abort();
}

static void then_exec(void) {
    work();
    execl("/bin/true", "true", NULL);
}

static void *idle(void *unused) {
    pause();
    return unused;
}

/* The kernel refuses a new user namespace to a process that has a second thread. */
static void alone_after_fork(void) {
    int refusals = 0, status;
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    for (int round = 0; round < 200; round++) {
        if (fork() == 0)
            _exit(unshare(CLONE_THREAD) != 0);
        wait(&status);
        refusals += status != 0;
    }
    printf("%d refusals\n", refusals);
}

static void as_debugger(void) {
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execute(NULL);
    }
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        printf("stopped by signal %d\n", WSTOPSIG(status));
        ptrace(PTRACE_CONT, child, NULL, NULL);
    }
}

static volatile int signals_got;

static void count_signal(int number) {
    (void)number;
    signals_got++;
}

static void await_signal(void) {
    signal(SIGINT, count_signal);
    signal(SIGTERM, count_signal);
    work();
    puts("ready");
    while (!signals_got)
        usleep(1000);
    usleep(300000); /* time for a second one */
    printf("got %d\n", signals_got);
}

/* Goes on when its input ends, and then does all that involves the collector. */
static void await_input(void) {
    work();
    puts("ready");
    getchar();
    by_fork();
    by_system();
    work();
    puts("done");
}

int main(int argc, char **argv) {
    (void)argc;
    return perform_act(argv, (struct act[]){ACT(work),
                                            ACT(by_fork),
                                            ACT(by_vfork),
                                            ACT(by_spawn),
                                            ACT(by_system),
                                            ACT(by_popen),
                                            ACT(by_descriptor),
                                            ACT(by_system_call),
                                            ACT(by_other_thread),
                                            ACT(after_failed_exec),
                                            ACT(then_killed),
                                            ACT(then_crash),
                                            ACT(then_exec),
                                            ACT(alone_after_fork),
                                            ACT(as_debugger),
                                            ACT(await_signal),
                                            ACT(await_input),
                                            {0}});
}
