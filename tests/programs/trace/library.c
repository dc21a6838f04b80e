/* Functions that reach each other through the PLT, and a program that calls them. */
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
__attribute__((noinline)) int region(void) {
    int sum = 0;
    for (int i = 0; i < 10; i++)
        sum += leaf(i);
    return tail(sum) + even(9);
}

int main(void) {
    return !region();
}
#endif
