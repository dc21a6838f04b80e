/* Each part of an exec's arguments in turn leads into a page that is not there. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void try(const char *path, char *const arguments[], char *const environment[]) {
    execve(path, arguments, environment);
    puts(strerror(errno));
}

int main(void) {
    enum { PAGE = 4096 };
    char *text =
        mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    mprotect(text + PAGE, PAGE, PROT_NONE);
    char *endless = memset(text + PAGE - 8, 'x', 8);
    char *const sound[] = {"true", NULL}, *const wild[] = {"true", endless, NULL};
    try(endless, sound, sound);
    try("/bin/true", wild, sound);
    try("/bin/true", sound, wild);

    char **without_null = (char **)(text + PAGE) - 1;
    *without_null = "true";
    try("/bin/true", without_null, sound);
    try("/bin/true", sound, without_null);
    return 0;
}
