#include "agent/trace/gaps.h"

#include "agent/safe/session.h"

#define NOR_WHAT_FOLLOWS ", nor are up to 4 ms after each time"

static const char *const sentences[GAP_COUNT] = {
    [GAP_LATE_THREADS] = "had other threads when tracing was switched on. Each joined within a few "
                         "milliseconds of its CPU time, and what it did until then is missing",
    [GAP_THREAD_IN_REGION] =
        "started threads within --in, which traces each only while it is inside "
        "itself. Name their function with another --in, or use markers",
    [GAP_RAW_FORK] =
        "started a child with clone or a raw system call, which was not traced until it "
        "ran another program",
    [GAP_THREAD_WITHOUT_STORAGE] =
        "started a thread without thread-local storage, which is not traced" NOR_WHAT_FOLLOWS,
    [GAP_MOVED_STORAGE] = "moved its thread-local storage, and was not traced after that",
    [GAP_FAR_BRANCH] = "made a far jump or return, which is not traced" NOR_WHAT_FOLLOWS,
    [GAP_UNREADABLE_CODE] = "ran code that may not be read, which is not traced" NOR_WHAT_FOLLOWS,
    [GAP_SEQUENCE] = "ran a restartable sequence (rseq), which is not traced" NOR_WHAT_FOLLOWS,
    [GAP_SINGLE_STEPS] =
        "set the trap flag. The instructions that it stepped through are not counted",
};

void gaps_admit(enum gap gap) {
    static _Atomic bool has_said[GAP_COUNT];
    if (!has_said[gap] && !atomic_exchange(&has_said[gap], true))
        session_note(sentences[gap]);
}
