/* Loops with and without dependences, between markers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

#define KEEP __attribute__((noinline))

enum { TURNS = 10 };

volatile int input[TURNS + 1], output[TURNS + 1], total, mailbox;
volatile union {
    char bytes[4];
    int whole;
} packed;

KEEP static int one_more(int value) {
    volatile int own = value + 1;
    return own;
}

KEEP static void independent(void) {
    for (int i = 0; i < TURNS; i++)
        output[i] = one_more(input[i]);
}

KEEP static void summing(void) {
    for (int i = 0; i < TURNS; i++)
        total = total + output[i]; /* the sum */
}

KEEP static void shifting(volatile int *row) {
    for (int i = 0; i < TURNS; i++)
        row[i] = row[i + 1];
}

KEEP static void spreading(volatile int *on_heap) {
    for (int i = 0; i < TURNS; i++)
        on_heap[i + 1] = on_heap[i]; /* the heap */
}

KEEP static void touch_byte(int index) {
    packed.bytes[index] = 1;
}

KEEP static void *post(void *unused) {
    mailbox = 7;
    return unused;
}

int main(void) {
    volatile int on_stack[TURNS + 1] = {0};
    int *on_heap = calloc(TURNS + 1, sizeof *on_heap);
    total = -1;
    CALLGRIND_START_INSTRUMENTATION;
    independent();
    summing();
    shifting(on_stack);
    spreading(on_heap);
    touch_byte(0);
    touch_byte(1);
    int seen = packed.whole;
    pthread_t thread;
    pthread_create(&thread, NULL, post, NULL);
    pthread_join(thread, NULL);
    seen += mailbox;
    CALLGRIND_STOP_INSTRUMENTATION;
    free(on_heap);
    total = seen;
    printf("%d\n", total);
}
