/* Carries the agent across exec, whatever environment the program passes. These stand in for libc's
 * functions, and are safe in a signal handler and in a child of vfork or posix_spawn. */
#pragma once

#include "agent/safe/session.h"

int exec_execve(const char *path, char *const arguments[], char *const environment[]);
int exec_execveat(int directory, const char *path, char *const arguments[],
                  char *const environment[], int flags);
int exec_fexecve(int descriptor, char *const arguments[], char *const environment[]);

/* Sends a record that ends with a program's path and its arguments. */
void exec_send_command(enum record_kind kind, const void *body, size_t body_size, const char *path,
                       char *const arguments[]);
