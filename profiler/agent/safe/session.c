#include "agent/safe/session.h"

#include "wire/system_x86_64.h"

#include <string.h>

struct session session;
THREAD_LOCAL int session_tid;

bool session_is_live(void) {
    return session.ring && !session.sandboxed && ring_has_collector(session.ring);
}

bool session_is_own_process(void) {
    return system_call(SYS_getpid) == session.pid;
}

uint64_t session_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    if (clock == CLOCK_MONOTONIC && session.clock_gettime)
        session.clock_gettime(clock, &now);
    else
        system_call(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t session_now_ns(void) {
    return session_clock_ns(CLOCK_MONOTONIC);
}

bool session_send_parts(enum record_kind kind, uint8_t tag, const struct iovec *parts, int count) {
    if (!session_is_live())
        return false;
    struct record header = {
        .kind = kind,
        .tag = tag,
        .process = session.process,
        .tid = (uint32_t)(session_tid ? session_tid : system_call(SYS_gettid)),
        .time_ns = session_now_ns(),
    };
    if (ring_write(session.ring, &header, parts, count))
        return true;
    if (kind != RECORD_SAMPLE)
        session.ring->lost_records++;
    return false;
}

bool session_send(enum record_kind kind, const void *body, size_t body_size, const void *tail,
                  size_t tail_size) {
    const struct iovec parts[] = {{(void *)body, body_size}, {(void *)tail, tail_size}};
    return session_send_parts(kind, 0, parts, tail_size ? 2 : body_size ? 1 : 0);
}

void session_note(const char *sentence) {
    session_send(RECORD_NOTE, sentence, strlen(sentence) + 1, NULL, 0);
}
