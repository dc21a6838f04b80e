/* How the agent gets into a program that is about to be executed: two more environment variables,
 * which it removes again before the program can see them. The collector launches the command this
 * way, and the agent every later program. All of it is safe after vfork and in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAUNCH_AGENT_FILE "libstrata-agent.so"

enum launch_obstacle {
    LAUNCH_CLEAR,
    LAUNCH_NO_PROGRAM, /* the exec is going to fail */
    LAUNCH_STATIC,
    LAUNCH_BYPASSES_LIBC, /* for signals and children, so that a sample would kill it */
    LAUNCH_PRIVILEGED,
    LAUNCH_32_BIT,
    LAUNCH_FOREIGN,
    LAUNCH_UNREADABLE,
    LAUNCH_AGENT_UNREADABLE,
    LAUNCH_OTHER_STRATA,
    LAUNCH_DEBUGGED,
    LAUNCH_CRAMPED,
    LAUNCH_OBSTACLE_COUNT,
};

/* Why the agent cannot run in the program at `path`, relative to the descriptor `directory`, or in
 * the interpreter of that script. An empty path means the descriptor itself. */
enum launch_obstacle launch_inspect(int directory, const char *path, const char *agent_path);

/* Whether the program is given the two variables. One that is static ignores them, and hands them
 * on to its children. In any other that can't take the agent, the loader would complain. */
static inline bool launch_passes_ticket(enum launch_obstacle obstacle) {
    return obstacle == LAUNCH_CLEAR || obstacle == LAUNCH_STATIC;
}

/* Whether the collector samples the program instead. */
static inline bool launch_needs_lookout(enum launch_obstacle obstacle) {
    return obstacle == LAUNCH_STATIC || obstacle == LAUNCH_BYPASSES_LIBC;
}

struct launch_ticket {
    uint64_t segment; /* the ring's System V id */
    uint64_t cookie;
    uint64_t launcher; /* the process that calls exec */
    uint64_t cpu_ns;   /* its thread's CPU time by then, or LAUNCH_HANDED_ON */
    uint64_t may_use_perf;
    uint64_t footprint; /* the address space that an agent takes, beside that of threads */
};

/* Whether a program under this limit on its memory is unlikely to miss that. */
static inline bool launch_fits(const struct launch_ticket *ticket, uint64_t limit) {
    return ticket->footprint <= limit / 8;
}

/* The ticket was given to a static program, so nobody has inspected the one that finds it. */
#define LAUNCH_HANDED_ON UINT64_MAX

/* Reads the ticket from an environment, if it has one. */
bool launch_find_ticket(char *const environment[], struct launch_ticket *ticket);

/* Builds `environment` plus the two variables in `space`, which has launch_space() bytes. */
size_t launch_space(char *const environment[], const char *agent_path);
char **launch_environment(void *space, char *const environment[], const char *agent_path,
                          const struct launch_ticket *ticket);

/* Undoes launch_environment, in place. */
void launch_restore_environment(char **environment, const char *agent_path);
