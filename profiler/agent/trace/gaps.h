/* What a program may do that the tracer leaves to the processor. */
#pragma once

enum gap {
    GAP_LATE_THREADS,
    GAP_THREAD_IN_REGION,
    GAP_RAW_FORK,
    GAP_THREAD_WITHOUT_STORAGE,
    GAP_MOVED_STORAGE,
    GAP_FAR_BRANCH,
    GAP_UNREADABLE_CODE,
    GAP_SEQUENCE,
    GAP_SINGLE_STEPS,
    GAP_COUNT,
};

/* Has the report say so, once for a process. Safe in a signal handler. */
void gaps_admit(enum gap gap);
