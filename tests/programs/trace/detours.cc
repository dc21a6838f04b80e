/* Loops of ten turns, which leave their function in the middle of some. */
#include <csetjmp>
#include <strings.h>

#define KEEP extern "C" __attribute__((noinline))

static volatile int caught, landed, drawn[10];
static jmp_buf landing;

KEEP void fail_if_odd(int number, bool throws) {
    if (number % 2 && throws)
        throw number;
    if (number % 2)
        longjmp(landing, 1);
}

KEEP void catching() {
    for (int i = 0; i < 10; i++) {
        try {
            fail_if_odd(i, true);
        } catch (int) {
            caught = caught + 1;
        }
    }
}

KEEP void jumping() {
    for (volatile int i = 0; i < 10; i = i + 1) {
        if (setjmp(landing))
            landed = landed + 1;
        else
            fail_if_odd(i, false);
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
