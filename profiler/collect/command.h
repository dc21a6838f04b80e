/* Starts the user's command with the agent in it, and stands in for it until it ends. */
#pragma once

#include "base/error.h"
#include "collect/outside/lookout.h"
#include "collect/witness.h"
#include "wire/launch.h"

#include <sys/types.h>

struct command {
    pid_t pid;
    const char *path;
    char *const *arguments;
    enum launch_obstacle obstacle;
    struct witness witness;
};

struct command_end {
    int wait_status;
    uint64_t cpu_ns; /* with that of the children that it waited for */
};

/* From here on, the signals that are meant for the command are blocked, in new threads too, and
 * stdin and stdout are the command's alone. On failure, sets `status` if the fault is not ours. */
struct error *command_start(struct command *command, char *const arguments[],
                            const struct launch_ticket *ticket, struct lookout *lookout,
                            int *status);

/* Passes signals on until the command has ended. */
struct command_end command_wait(struct command *command);
