/* A program that limits its own memory must get all that it has allowed itself. So the real limit
 * is higher by what the agent takes, and the program reads back what it set. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

int limits_prlimit(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *old);
int limits_getrlimit(int resource, struct rlimit *old);
int limits_setrlimit(int resource, const struct rlimit *wanted);

/* Whether the next program can spare the room for an agent. */
bool limits_leave_room(void);

/* The next program inherits the limits as they were set. */
void limits_before_exec(void);
void limits_after_failed_exec(void);
