/* For a program that has several things to show: its first argument names one. */
#pragma once

#include "spend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct act {
    const char *name;
    void (*perform)(void);
};

#define ACT(function)                                                                              \
    { #function, function }

static char **act_arguments; /* the whole command line */

/* The list ends with {0}. */
static inline int perform_act(char **arguments, const struct act *acts) {
    act_arguments = arguments;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (; arguments[1] && acts->name; acts++) {
        if (strcmp(arguments[1], acts->name) == 0) {
            acts->perform();
            return 0;
        }
    }
    fprintf(stderr, "%s has no such act\n", arguments[0]);
    return 2;
}

static inline void insist(long holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}
