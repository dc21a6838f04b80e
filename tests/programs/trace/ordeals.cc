/* What a program could tell a translator by. Each ordeal prints the same with and without one, and
 * calls `step` a known number of times. */
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <initializer_list>
#include <pthread.h>
#include <spawn.h>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noinline))

KEEP void step() {
    __asm__ volatile("nop; nop; nop; nop; nop");
}

static void steps(int count) {
    while (count--)
        step();
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags = 0) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(number, &action, nullptr);
}

static uintptr_t expected_pc;
static sigjmp_buf resume;

static void on_fault(int number, siginfo_t *info, void *context) {
    greg_t *registers = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
    uintptr_t address = reinterpret_cast<uintptr_t>(info->si_addr);
    printf("signal %d code %d pc %+ld address %ld carry %lld", number, info->si_code,
           static_cast<long>(registers[REG_RIP] - expected_pc),
           address == expected_pc ? -1 : static_cast<long>(address), registers[REG_EFL] & 1);
    for (int index :
         {REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11})
        printf(" %lld", registers[index]);
    putchar('\n');
    step();
    siglongjmp(resume, 1);
}

#define FAULT(code)                                                                                \
    if (!sigsetjmp(resume, 1))                                                                     \
    __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %0; mov $1, %%eax; mov $0, %%ecx;"          \
                     "mov $3, %%edx; mov $4, %%esi; mov $5, %%edi; mov $6, %%r8d; mov $7, %%r9d;"  \
                     "mov $8, %%r10d; mov $9, %%r11d; stc; 1:" code                                \
                     : "=m"(expected_pc)                                                           \
                     :                                                                             \
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory")

KEEP void faults() {
    static char stack[1 << 16];
    const stack_t alternate = {stack, 0, sizeof stack};
    sigaltstack(&alternate, nullptr);
    for (int number : {SIGSEGV, SIGFPE, SIGILL, SIGTRAP})
        handle(number, on_fault, SA_ONSTACK);
    FAULT("idiv %%ecx");
    FAULT("add %%rdx, 16(%%rax)");
    FAULT("call *24(%%rcx)");
    FAULT("ud2");
    FAULT("int3");
    FAULT(".byte 0x06");
    FAULT("mov %%rcx, %%rsp; ret");
    FAULT("mov $64, %%ecx; rep stosb");
}

static void on_once(int, siginfo_t *info, void *) {
    printf("value %d\n", info->si_value.sival_int);
    step();
}

KEEP void handlers() {
    struct sigaction seen = {};
    sigset_t set, none;
    sigemptyset(&none);
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    handle(SIGRTMIN, on_once);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    for (int value = 1; value <= 4; value++)
        pthread_sigqueue(pthread_self(), SIGRTMIN, sigval{value});
    sigsuspend(&none);
    puts("suspended");
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    handle(SIGUSR1, on_once, static_cast<int>(SA_RESETHAND));
    for (int round = 0; round < 2; round++) {
        sigaction(SIGUSR1, nullptr, &seen);
        printf("own %d flags %x\n", seen.sa_sigaction == on_once, seen.sa_flags);
        if (!round)
            pthread_sigqueue(pthread_self(), SIGUSR1, sigval{9});
    }
}

static void nest(int number, siginfo_t *, void *) {
    static int depth;
    volatile int own = ++depth;
    if (own < 12)
        raise(number);
    printf("%d\n", own);
    depth--;
    step();
}

KEEP void nesting() {
    static char stack[1 << 18];
    stack_t alternate = {stack, 0, sizeof stack};
    sigaltstack(&alternate, nullptr);
    handle(SIGUSR1, nest, SA_ONSTACK | SA_NODEFER);
    for (int round = 0; round < 2; round++) {
        raise(SIGUSR1);
        sigaltstack(nullptr, &alternate);
        printf("own %d flags %x\n", alternate.ss_sp == stack, alternate.ss_flags);
    }
}

enum { QUEUED = 1000 };
static volatile int received, out_of_order;

static void *send_all(void *receiver) {
    for (int value = 0; value < QUEUED; value++) {
        while (pthread_sigqueue(*static_cast<pthread_t *>(receiver), SIGRTMIN, sigval{value}))
            sched_yield();
        while (value % 20 == 0 && received <= value)
            usleep(50);
    }
    return nullptr;
}

KEEP void queues() {
    handle(SIGRTMIN, [](int, siginfo_t *info, void *) {
        out_of_order = out_of_order + (info->si_value.sival_int != received || info->si_errno);
        received = received + 1;
        step();
    });
    pthread_t self = pthread_self(), sender;
    pthread_create(&sender, nullptr, send_all, &self);
    while (received < QUEUED)
        continue;
    pthread_join(sender, nullptr);
    printf("%d out of order\n", out_of_order);
}

KEEP void throw_from(int depth) {
    step();
    if (!depth)
        throw std::runtime_error("thrown");
    throw_from(depth - 1);
    step();
}

KEEP void exceptions() {
    for (int i = 0; i < 10; i++) {
        try {
            throw_from(4);
        } catch (const std::exception &error) {
            puts(error.what());
        }
    }
}

static jmp_buf landing;

KEEP void jump_away() {
    step();
    longjmp(landing, 1);
}

KEEP void jumps() {
    for (volatile int i = 0; i < 10; i = i + 1) {
        if (!setjmp(landing))
            jump_away();
        step();
    }
}

static ucontext_t scheduler, fiber;

static void run_fiber() {
    for (;;) {
        step();
        swapcontext(&fiber, &scheduler);
    }
}

KEEP void fibers() {
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    makecontext(&fiber, run_fiber, 0);
    for (int i = 0; i < 10; i++)
        swapcontext(&scheduler, &fiber);
}

KEEP void *worker(void *) {
    steps(1000);
    return nullptr;
}

static void *sleeper(void *barrier) {
    struct farewell {
        ~farewell() {
            step();
            puts("cancelled");
        }
    } last;
    pthread_barrier_wait(static_cast<pthread_barrier_t *>(barrier));
    pause();
    return nullptr;
}

KEEP void threads() {
    pthread_t all[8];
    for (int round = 0; round < 5; round++) {
        for (pthread_t &thread : all)
            pthread_create(&thread, nullptr, worker, nullptr);
        for (pthread_t thread : all)
            pthread_join(thread, nullptr);
    }
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_create(all, nullptr, sleeper, &barrier);
    pthread_barrier_wait(&barrier);
    usleep(20000);
    pthread_cancel(*all);
    pthread_join(*all, nullptr);
}

static void await(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    printf("status %x\n", status);
    fflush(stdout);
}

KEEP void leaf() {
    steps(100);
}

KEEP void children() {
    const char *const command[] = {"ordeals", "leaf", nullptr};
    char *const *words = const_cast<char *const *>(command);
    step();
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (child == 0) {
            steps(10);
            if (way == 1)
                raise(SIGKILL);
            if (way == 2)
                execv("/proc/self/exe", words);
            _exit(3);
        }
        await(child);
    }
    pid_t child;
    posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, words, environ);
    await(child);
}

KEEP void plugins() {
    for (const char *name : {"./one.so", "./two.so", "./one.so"}) {
        void *plugin = dlopen(name, RTLD_NOW);
        printf("%d\n", reinterpret_cast<int (*)()>(dlsym(plugin, "answer"))());
        step();
        dlclose(plugin);
    }
}

KEEP void namespaces() {
    dlclose(dlmopen(LM_ID_NEWLM, "./one.so", RTLD_NOW));
    plugins();
}

static int run(void *code) {
    step();
    return reinterpret_cast<int (*)()>(code)();
}

static void *patch_loop(void *code) {
    usleep(10000);
    static_cast<volatile uint8_t *>(code)[1] = 1;
    return nullptr;
}

KEEP void jit() {
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    auto *code =
        static_cast<uint8_t *>(mmap(nullptr, 4096, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const uint8_t constant[] = {0xb8, 0, 0, 0, 0, 0xc3}; /* mov $0, %eax; ret */
    memcpy(code, constant, sizeof constant);
    for (int i = 0; i < 5; i++, code[1]++)
        printf("%d\n", run(code));

    const uint8_t own_block[] = {0xfe, 0x05, 1, 0, 0, 0,
                                 0xb8, 0,    0, 0, 0, 0xc3}; /* incb; mov; ret */
    memcpy(code, own_block, sizeof own_block);
    for (int i = 0; i < 3; i++)
        printf("%d\n", run(code));

    const uint8_t spin[] = {0xb8, 0, 0, 0, 0, 0x85, 0xc0, 0x74, 0xf7, 0xc3}; /* until it is not 0 */
    memcpy(code, spin, sizeof spin);
    pthread_t patcher;
    pthread_create(&patcher, nullptr, patch_loop, code);
    printf("%d\n", run(code));
    pthread_join(patcher, nullptr);

    mprotect(code, 4096, PROT_READ | PROT_WRITE);
    signal(SIGSEGV, [](int) { siglongjmp(resume, 1); });
    if (!sigsetjmp(resume, 1))
        printf("ran data: %d\n", run(code));
}

/* More often than a code cache has room for. */
KEEP void rewrites() {
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    auto *code =
        static_cast<uint8_t *>(mmap(nullptr, 4096, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    long sum = 0;
    code[0] = 0xb8;
    code[5] = 0xc3;
    for (int i = 0; i < 600000; i++) {
        memcpy(code + 1, &i, sizeof i);
        sum += run(code);
    }
    printf("%ld\n", sum);
}

KEEP int patched() {
    int value;
    __asm__ volatile("nop; nop; nop; nop; nop; .globl patch_site; patch_site: mov $1, %0"
                     : "=a"(value));
    return value;
}

extern uint8_t patch_site[];

KEEP void own_text() {
    auto *page = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(patch_site) & -4096);
    for (int i = 2; i < 5; i++) {
        printf("%d\n", run(reinterpret_cast<void *>(patched)));
        mprotect(page, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
        patch_site[1] = i;
        mprotect(page, 8192, PROT_READ | PROT_EXEC);
    }
}

KEEP void proc_mem() {
    int memory = open("/proc/self/mem", O_RDWR);
    for (char i = 2; i < 5; i++) {
        printf("%d\n", run(reinterpret_cast<void *>(patched)));
        printf("%zd\n", pwrite(memory, &i, 1, reinterpret_cast<off_t>(patch_site + 1)));
    }
}

int main(int, char **arguments) {
    reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, arguments[1]))();
}
