#include "agent/safe/restart.h"

#include "agent/safe/signal_view.h"
#include "wire/system_x86_64.h"

#include <errno.h>

enum { SYSCALL_CODE = 0x050f, SYSCALL_BYTES = 2, MOVE_TO_EAX = 0xb8, MOVE_BYTES = 5 };

/* The action of the first pending signal outside `mask`, if it has a handler. */
static bool find_due_handler(uint64_t mask, struct kernel_action *action) {
    uint64_t pending = 0;
    system_call(SYS_rt_sigpending, &pending, sizeof pending);
    for (pending &= ~(mask | SAMPLE_SIGNAL_BIT); pending; pending &= pending - 1)
        if (system_call(SYS_rt_sigaction, __builtin_ctzll(pending) + 1, NULL, action,
                        sizeof mask) == 0 &&
            action->handler != SIG_DFL && action->handler != SIG_IGN)
            return true;
    return false;
}

/* The calls that SA_RESTART applies to, after signal(7). */
static bool obeys_restart_flag(greg_t number) {
    static const uint16_t numbers[] = {
        SYS_read,     SYS_readv,   SYS_write,    SYS_writev,       SYS_ioctl,
        SYS_open,     SYS_openat,  SYS_wait4,    SYS_waitid,       SYS_accept,
        SYS_accept4,  SYS_connect, SYS_recvfrom, SYS_recvmsg,      SYS_recvmmsg,
        SYS_sendto,   SYS_sendmsg, SYS_sendmmsg, SYS_flock,        SYS_fcntl,
        SYS_futex,    SYS_splice,  SYS_sendfile, SYS_mq_timedsend, SYS_mq_timedreceive,
        SYS_getrandom};
    for (size_t i = 0; i < LENGTH(numbers); i++)
        if (number == numbers[i])
            return true;
    return false;
}

/* Our handler has SA_RESTART, and the program's may not. */
static void undo_restart(greg_t *registers, uint64_t mask) {
    struct kernel_action action = {0};
    if (obeys_restart_flag(registers[REG_RAX]) && find_due_handler(mask, &action) &&
        !(action.flags & SA_RESTART)) {
        registers[REG_RAX] = -EINTR;
        registers[REG_RIP] += SYSCALL_BYTES;
    }
}

/* Where a call that waits under a mask of its own has that mask, or 0. */
static uintptr_t temporary_mask(struct peek *peek, uint64_t number, const greg_t *registers) {
    switch (number) {
    case SYS_rt_sigsuspend:
        return (uintptr_t)registers[REG_RDI];
    case SYS_ppoll:
        return (uintptr_t)registers[REG_R10];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return (uintptr_t)registers[REG_R8];
    case SYS_pselect6:
        return peek_word(peek, (uintptr_t)registers[REG_R9]);
    default:
        return 0;
    }
}

/* Our handler's return ends such a mask, and blocks the program's signal before it is handled. Made
 * again, the call lets it in at once. */
static void call_again(struct peek *peek, greg_t *registers, uint64_t mask) {
    uintptr_t call = (uintptr_t)registers[REG_RIP] - SYSCALL_BYTES;
    uint64_t move = peek_number(peek, call - MOVE_BYTES, MOVE_BYTES), number = move >> 8;
    uintptr_t open_mask =
        (uint8_t)move == MOVE_TO_EAX ? temporary_mask(peek, number, registers) : 0;
    struct kernel_action action = {0};
    if (peek_readable(peek, open_mask, sizeof mask) && !find_due_handler(mask, &action) &&
        find_due_handler(peek_word(peek, open_mask), &action)) {
        registers[REG_RAX] = (greg_t)number;
        registers[REG_RIP] = (greg_t)call;
    }
}

/* `syscall` leaves the address of the next instruction in rcx. */
void restart_set_right(ucontext_t *context) {
    greg_t *registers = context->uc_mcontext.gregs;
    uint64_t mask = *(uint64_t *)&context->uc_sigmask;
    uintptr_t pc = (uintptr_t)registers[REG_RIP], after_call = (uintptr_t)registers[REG_RCX];
    bool rewound = after_call == pc + SYSCALL_BYTES;
    if (!rewound && (after_call != pc || registers[REG_RAX] != -EINTR))
        return;
    struct peek peek = {0};
    if (peek_number(&peek, after_call - SYSCALL_BYTES, SYSCALL_BYTES) != SYSCALL_CODE)
        return;
    if (rewound)
        undo_restart(registers, mask);
    else
        call_again(&peek, registers, mask);
}
