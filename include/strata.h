/* Markers for strata, in C and C++. Each is one instruction that does nothing, until strata finds
 * it. There is nothing to link, and on other processors there is no code at all.
 *
 *     strata_start();              record from here on; for use with `strata record --start-paused`
 *     strata_stop();               pause
 *     strata_new_part("solving");  begin a new part, whose name may be NULL
 *
 * They steer the whole run: all threads of all processes. */
#ifndef STRATA_H
#define STRATA_H

#if defined(__x86_64__) && defined(__GNUC__)
/* A no-op of eight bytes, which end with "STR" and the marker's number. */
#define STRATA_MARKER_(number, name)                                                               \
    __asm__ __volatile__(".byte 0x0f, 0x1f, 0x84, 0x00, 0x53, 0x54, 0x52, " #number                \
                         :                                                                         \
                         : name                                                                    \
                         : "memory")
#define STRATA_INLINE_ static __inline__ __attribute__((always_inline, unused))
#else
#define STRATA_MARKER_(number, name)
#define STRATA_INLINE_ static inline
#endif

STRATA_INLINE_ void strata_start(void) {
    STRATA_MARKER_(1, );
}

STRATA_INLINE_ void strata_stop(void) {
    STRATA_MARKER_(2, );
}

STRATA_INLINE_ void strata_new_part(const char *name) {
    (void)name;
    STRATA_MARKER_(3, "a"(name));
}

#undef STRATA_MARKER_
#undef STRATA_INLINE_

#endif
