/* What a translator has to leave to the processor. Each prints the same with and without one. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100 };

static char *watched;
static uintptr_t last_pc;

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void print_step(int number, siginfo_t *info, void *context) {
    uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    printf("signal %d code %d after %ld bytes\n", number, info->si_code,
           last_pc ? (long)(pc - last_pc) : 0);
    last_pc = pc;
}

void single_steps(void) {
    handle(SIGTRAP, print_step);
    __asm__ volatile("pushf; orl $0x100, (%%rsp); popf; nop; jmp 1f; nop; 1: pause;"
                     "pushf; andl $~0x100, (%%rsp); popf" ::
                         : "memory");
}

/* Lets one instruction through to the page, and closes that again. */
static void watch(int number, siginfo_t *info, void *context) {
    print_step(number, info, context);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
    mprotect(watched, 1, number == SIGSEGV ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void watchpoint(void) {
    watched = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, watch);
    handle(SIGTRAP, watch);
    for (int i = 0; i < 2000; i++)
        ((volatile char *)watched)[i] = 1;
}

static long by_processor[CPU_SETSIZE];

static void *add_in_sequences(void *unused) {
    char *area = (char *)__builtin_thread_pointer() + __rseq_offset;
    for (int i = 0; i < 20000000; i++)
        __asm__ volatile(".pushsection .data; .balign 32; 9: .quad 0, 1f, 2f - 1f, 3f; .popsection;"
                         "jmp 3f; .long 0x53053053; 3: lea 9b(%%rip), %%rax; mov %%rax, 8(%0);"
                         "1: mov (%0), %%ecx; mov (%1, %%rcx, 8), %%rax; inc %%rax;"
                         "mov %%rax, (%1, %%rcx, 8); 2:" ::"r"(area),
                         "r"(by_processor)
                         : "rax", "rcx", "memory");
    return unused;
}

void sequences(void) {
    pthread_t threads[4];
    cpu_set_t one = {0};
    int processor = sched_getcpu();
    CPU_SET(processor, &one);
    sched_setaffinity(0, sizeof one, &one);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, add_in_sequences, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", __rseq_size ? by_processor[processor] : 0);
}

void unreadable(void) {
    void *code = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (uint8_t[]){0xb8, 7, 0, 0, 0, 0xc3}, 6); /* mov $7, %eax; ret */
    mprotect(code, 1, PROT_EXEC);
    printf("%d\n", ((int (*)(void))code)());
}

void raw_fork(void) {
    int status = 0;
    if (syscall(SYS_fork) == 0)
        _exit(3);
    wait(&status);
    printf("%x\n", status);
}

static volatile char selector;

static void answer_call(int number, siginfo_t *info, void *context) {
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = number + info->si_syscall;
}

void own_calls(void) {
    handle(SIGSYS, answer_call);
    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector);
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    printf("%ld\n", syscall(SYS_getuid));
}

int main(int count, char **arguments) {
    ((void (*)(void))dlsym(RTLD_DEFAULT, arguments[count - 1]))();
}
