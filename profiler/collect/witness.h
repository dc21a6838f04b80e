/* Tells a signal that was sent to strata alone from one that was sent to its whole process group.
 * The signals themselves look the same, so an idle process in the group says what it has got. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int socket;
};

/* The signals to be asked about must be blocked. Without a witness, every answer is no. */
void witness_start(struct witness *witness);
bool witness_also_got(const struct witness *witness, int number);
void witness_stop(const struct witness *witness);
