/* The tracer's oracle: single-steps a program through one call of a function.
 *
 * Arguments: the function's address, the address and size of some data, and the command. It prints
 * a line for each instruction: its address, and then the addresses of the data that it changed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DATA_LIMIT = 4096 };

static struct user_regs_struct go(pid_t child, int how) {
    struct user_regs_struct registers;
    int status = 0;
    if (ptrace(how, child, 0, 0) != 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_GETREGS, child, 0, &registers) != 0)
        exit(1);
    return registers;
}

static struct user_regs_struct run_to(pid_t child, uint64_t address) {
    long word = ptrace(PTRACE_PEEKTEXT, child, address, 0);
    ptrace(PTRACE_POKETEXT, child, address, (word & ~0xffL) | 0xcc);
    struct user_regs_struct registers = go(child, PTRACE_CONT);
    registers.rip = address;
    ptrace(PTRACE_POKETEXT, child, address, word);
    ptrace(PTRACE_SETREGS, child, 0, &registers);
    return registers;
}

static void read_data(pid_t child, struct iovec data, uint8_t *into) {
    if (process_vm_readv(child, &(struct iovec){into, data.iov_len}, 1, &data, 1, 0) < 0)
        exit(1);
}

int main(int count, char **arguments) {
    if (count < 5)
        return 2;
    struct iovec data = {(void *)strtoul(arguments[2], NULL, 0), strtoul(arguments[3], NULL, 0)};
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execv(arguments[4], arguments + 4);
        _exit(127);
    }
    waitpid(child, NULL, 0);
    struct user_regs_struct now = run_to(child, strtoul(arguments[1], NULL, 0));
    static uint8_t before[DATA_LIMIT], after[DATA_LIMIT];
    read_data(child, data, before);
    for (uint64_t slot = now.rsp; now.rsp <= slot; memcpy(before, after, data.iov_len)) {
        uint64_t pc = now.rip;
        while (now.rip == pc) /* a string instruction stops after each element */
            now = go(child, PTRACE_SINGLESTEP);
        printf("%lu", pc);
        read_data(child, data, after);
        for (size_t i = 0; i < data.iov_len; i++)
            if (before[i] != after[i])
                printf(" %lu", (uintptr_t)data.iov_base + i);
        putchar('\n');
    }
    ptrace(PTRACE_DETACH, child, 0, 0);
    return waitpid(child, NULL, 0) != child;
}
