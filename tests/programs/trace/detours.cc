/* Loops of ten turns, which leave their function in the middle of some. */
#include <csetjmp>
#include <strings.h>

#define KEEP extern "C" __attribute__((noinline))

static volatile int caught, landed, drawn[10];
static jmp_buf landing;

KEEP void throw_if_odd(int number) {
    if (number % 2)
        throw number;
}

KEEP void jump_if_odd(int number) {
    if (number % 2)
        longjmp(landing, 1);
}

KEEP void catching() {
    for (int i = 0; i < 10; i++) {
        try {
            throw_if_odd(i);
        } catch (...) {
            caught = caught + 1;
        }
    }
}

KEEP void jumping() {
    for (volatile int i = 0; i < 10; i = i + 1) {
        if (setjmp(landing))
            landed = landed + 1;
        else
            jump_if_odd(i);
    }
}

KEEP void binding() {
    for (int i = 0; i < 10; i++)
        drawn[i] = ffs(drawn[i]);
}

int main() {
    catching();
    jumping();
    binding();
}
