/* A function with a heavy line, a light line and a call, and a function that never runs. */
#include "../spend.h"

void never_called(void);

DISTINCT static void callee(void) {
    spend(0.06);
}

DISTINCT static void work(void) {
    spend(0.18); /* heavy */
    callee();    /* calling */
    spend(0.06); /* light */
}

DISTINCT void never_called(void) {
    spend(1);
}

/* Far too long to be kept whole, with all its time in the middle. */
DISTINCT static void sprawling(void) {
    __asm__ volatile(".rept 3000; add $0, %%rax; .endr" ::: "rax", "cc");
    spend(0.05);
    __asm__ volatile(".rept 3000; add $0, %%rax; .endr" ::: "rax", "cc");
}

int main(void) {
    work();
    sprawling();
    return 0;
}
