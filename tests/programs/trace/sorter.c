/* A merge sort with a comparison through a pointer, all below one function and without libc. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

typedef int comparison(unsigned a, unsigned b);

KEEP static int is_less(unsigned a, unsigned b) {
    return a < b; /* the comparison */
}

comparison *volatile order = is_less;

KEEP static void merge_sort(unsigned *values, volatile unsigned *spare, long count) {
    long half = count / 2;
    if (count < 2)
        return;
    merge_sort(values, spare, half);
    merge_sort(values + half, spare, count - half);
    for (long left = 0, right = half, out = 0; out < count; out++) {
        int takes_right = left == half || (right < count && order(values[right], values[left]));
        spare[out] = values[takes_right ? right++ : left++];
    }
    for (long i = 0; i < count; i++)
        values[i] = spare[i];
}

KEEP unsigned region(unsigned *values, long count) {
    unsigned state = 1;
    for (long i = 0; i < count; i++)
        values[i] = state = state * 1664525 + 1013904223;
    merge_sort(values, values + count, count);
    return values[count / 2];
}

int main(int count, char **arguments) {
    long size = count > 1 ? atol(arguments[1]) : 1000;
    unsigned *values = calloc(2 * size, sizeof *values);
    printf("%u\n", region(values, size));
    free(values);
}
