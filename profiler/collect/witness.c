#include "collect/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* timeout(1) signals its child, and only then the group. */
static const struct timespec patience = {.tv_nsec = 20000000};

static _Noreturn void answer_questions(int socket) {
    prctl(PR_SET_NAME, "signal-witness"); /* so that `killall strata` is not taken for the group */
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (int number; read(STDIN_FILENO, &number, sizeof number) > 0;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool got = sigtimedwait(&asked, NULL, &patience) == number;
        send(STDIN_FILENO, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(struct witness *witness) {
    int sockets[2];
    *witness = (struct witness){.pid = -1, .socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return;
    *witness = (struct witness){.pid = fork(), .socket = sockets[0]};
    if (witness->pid == 0)
        answer_questions(sockets[1]);
    close(sockets[1]);
}

bool witness_also_got(const struct witness *witness, int number) {
    bool got = false;
    if (send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) < 0 ||
        recv(witness->socket, &got, sizeof got, 0) <= 0 || !got)
        return false;
    /* If strata got it both alone and with the group, the second is that same signal. */
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    sigtimedwait(&asked, NULL, &(struct timespec){0});
    return true;
}

void witness_stop(const struct witness *witness) {
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    close(witness->socket);
}
