/* System calls without libc. They leave errno alone, are no cancellation points, and cannot be
 * intercepted by another preloaded library. A failure is a negated errno value. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

enum { PAGE_BYTES = 4096 };

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
    system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* system_call(SYS_close, descriptor), with up to six integers or pointers. */
#define system_call(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
