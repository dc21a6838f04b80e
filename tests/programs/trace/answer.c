/* A plugin, built with several values. */
#ifndef VALUE
#define VALUE 0
#endif

int answer(void) {
    return VALUE;
}
