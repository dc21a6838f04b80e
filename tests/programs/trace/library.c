/* Functions that reach each other through the PLT, and a program that calls them: once, or for a
 * number of rounds in a hail of signals. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int leaf(int value), tail(int value), even(int count), odd(int count), region(void);

#ifdef LIBRARY
int leaf(int value) {
    return value + 1;
}

int tail(int value) {
    return leaf(2 * value);
}

int even(int count) {
    return count ? 1 + odd(count - 1) : 0;
}

int odd(int count) {
    return count ? 2 + even(count - 1) : 0;
}
#else
static volatile int result;

__attribute__((noinline)) int region(void) {
    int sum = 0;
    for (int i = 0; i < 10; i++)
        sum += leaf(i);
    return tail(sum) + even(9);
}

static void on_alarm(int number) {
    odd(number);
}

int main(int count, char **arguments) {
    if (count == 1)
        return !region();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    ualarm(200, 200);
    for (long rounds = strtol(arguments[1], NULL, 10); rounds--;)
        result = region();
}
#endif
