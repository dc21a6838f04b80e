#pragma once

#include "wire/system_x86_64.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>

/* The inode of the caller's pid namespace, or 0 without /proc. Safe in a signal handler. */
static inline uint32_t pid_space_of_self(void) {
    struct stat link = {0};
    system_call(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &link, 0);
    return (uint32_t)link.st_ino;
}
