#include "agent/limits.h"

#include "agent/libc.h"
#include "agent/safe/peek.h"
#include "agent/safe/session.h"
#include "agent/trace/cache.h"
#include "wire/system_x86_64.h"

/* Each holds as long as the kernel has `real`. A child of vfork may have set another. */
static struct padded_limit {
    int resource;
    bool was_set;
    struct rlimit seen, real;
} limits[] = {{.resource = RLIMIT_AS}, {.resource = RLIMIT_DATA}};

static long exchange(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *old) {
    return system_call(SYS_prlimit64, pid, resource, wanted, old);
}

static bool holds(const struct padded_limit *limit, struct rlimit *real) {
    *real = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    exchange(0, limit->resource, NULL, real);
    return limit->was_set && real->rlim_cur == limit->real.rlim_cur &&
           real->rlim_max == limit->real.rlim_max;
}

static rlim_t padded(rlim_t wanted, rlim_t most) {
    rlim_t sum = wanted + session.ticket.footprint + cache_reserved_bytes();
    return wanted >= most ? wanted : sum < wanted || sum > most ? most : sum;
}

static long exchange_padded(struct padded_limit *limit, const struct rlimit *wanted,
                            struct rlimit *old) {
    struct rlimit real;
    const struct rlimit seen = holds(limit, &real) ? limit->seen : real;
    if (wanted) {
        const struct rlimit asked = *wanted;
        if (asked.rlim_cur > asked.rlim_max)
            return -EINVAL;
        if (asked.rlim_max > seen.rlim_max && system_call(SYS_geteuid) != 0)
            return -EPERM;
        bool is_own = session_is_own_process();
        real.rlim_max = is_own ? padded(asked.rlim_max, real.rlim_max) : asked.rlim_max;
        real.rlim_cur = is_own ? padded(asked.rlim_cur, real.rlim_max) : asked.rlim_cur;
        long result = exchange(0, limit->resource, &real, NULL);
        if (result != 0)
            return result;
        if (is_own)
            *limit = (struct padded_limit){limit->resource, true, asked, real};
    }
    if (old)
        *old = seen;
    return 0;
}

int limits_prlimit(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *old) {
    for (size_t i = 0; i < LENGTH(limits) && !session.sandboxed; i++)
        if (resource == limits[i].resource && (wanted || limits[i].was_set) &&
            (!pid || pid == system_call(SYS_getpid)) &&
            (!wanted || peek_readable(&(struct peek){0}, (uintptr_t)wanted, sizeof *wanted)))
            return (int)libc_result(exchange_padded(&limits[i], wanted, old));
    return (int)libc_result(exchange(pid, resource, wanted, old));
}

int limits_getrlimit(int resource, struct rlimit *old) {
    return limits_prlimit(0, resource, NULL, old);
}

int limits_setrlimit(int resource, const struct rlimit *wanted) {
    return limits_prlimit(0, resource, wanted, NULL);
}

bool limits_leave_room(void) {
    for (size_t i = 0; i < LENGTH(limits); i++) {
        struct rlimit real;
        const struct rlimit seen = holds(&limits[i], &real) ? limits[i].seen : real;
        if (!launch_fits(&session.ticket, seen.rlim_cur))
            return false;
    }
    return true;
}

void limits_before_exec(void) {
    struct rlimit real;
    for (size_t i = 0; i < LENGTH(limits); i++)
        if (limits[i].was_set && !session.sandboxed && holds(&limits[i], &real))
            exchange(0, limits[i].resource, &limits[i].seen, NULL);
}

void limits_after_failed_exec(void) {
    for (size_t i = 0; i < LENGTH(limits); i++)
        if (limits[i].was_set && !session.sandboxed && session_is_own_process())
            exchange_padded(&limits[i], &limits[i].seen, NULL);
}
