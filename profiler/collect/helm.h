/* The thread that steers a recording from outside the program: by the clock, and for `strata
 * control`.
 *
 * That reaches it through a socket in the abstract namespace, named for the recording's file, so
 * nothing is left behind. Each end makes sure that the other is the same user, or root. */
#pragma once

#include "collect/shared_ring.h"

enum helm_order { HELM_PAUSE, HELM_RESUME, HELM_PART };

struct helm_course {
    uint64_t delay_ns, duration_ns; /* either can be 0, for none */
    int recording;                  /* its descriptor */
    void (*flush)(void *context);   /* returns when all that was drained is in the file */
    void *context;
};

struct helm;

struct helm *helm_start(struct shared_ring *shared, const struct helm_course *course);
void helm_stop(struct helm *helm); /* and frees it */

/* Gives an order to whoever is writing this recording, and gets the allocated answer. */
struct error *helm_send(const char *path, enum helm_order order, char **answer);
