// Spends time inside and outside of `region`, and between markers.
#include "acts.h"

#include <csetjmp>
#include <strata.h>
#include <thread>
#include <valgrind/callgrind.h>

extern "C" {

DISTINCT void tick() {
    STAY_ON_STACK();
}

DISTINCT void inside() {
    tick();
    spend(0.1);
}

DISTINCT void outside() {
    tick();
    spend(0.1);
}

static std::jmp_buf escape;

enum way_out { BY_RETURN, BY_TAIL_CALL, BY_EXCEPTION, BY_JUMP };

DISTINCT void region(way_out way) {
    if (way == BY_TAIL_CALL)
        return inside();
    inside();
    STAY_ON_STACK();
    if (way == BY_EXCEPTION)
        throw 1;
    if (way == BY_JUMP)
        std::longjmp(escape, 1);
}

// Its frame keeps the region's old return address on the stack.
DISTINCT void deep_outside() {
    volatile char untouched[512];
    untouched[0] = 0;
    outside();
    (void)untouched[0];
}

} // extern "C"

static void ways_out() {
    std::thread other(outside);
    for (volatile int way = BY_RETURN; way <= BY_JUMP; way = way + 1) {
        try {
            if (!setjmp(escape))
                region(static_cast<way_out>(way));
        } catch (int) {
            puts("caught");
        }
        deep_outside();
    }
    other.join();
}

static void markers() {
    outside();
    strata_start();
    inside();
    strata_new_part("the <second> half");
    inside();
    strata_new_part(nullptr);
    strata_stop();
    outside();
}

static void callgrind() {
    outside();
    CALLGRIND_START_INSTRUMENTATION;
    outside();
    CALLGRIND_ZERO_STATS;
    inside();
    CALLGRIND_DUMP_STATS_AT("first");
    inside();
    CALLGRIND_DUMP_STATS;
    CALLGRIND_STOP_INSTRUMENTATION;
    outside();
    printf("%d\n", (int)RUNNING_ON_VALGRIND);
}

static void toggles() {
    std::thread other(outside);
    CALLGRIND_TOGGLE_COLLECT;
    inside();
    CALLGRIND_TOGGLE_COLLECT;
    outside();
    other.join();
}

// Works when a line tells it to, and answers when it is done.
static void server() {
    for (char line[32]; puts("ready"), fgets(line, sizeof line, stdin);)
        line[0] == 'i' ? inside() : outside();
}

int main(int /*count*/, char **arguments) {
    const act acts[] = {ACT(ways_out), ACT(markers), ACT(callgrind), ACT(toggles), ACT(server), {}};
    return perform_act(arguments, acts);
}
