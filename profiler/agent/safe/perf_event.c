#include "agent/safe/perf_event.h"

#include "agent/safe/calls_x86_64.h"
#include "agent/safe/clocks.h"
#include "agent/safe/session.h"
#include "wire/system_x86_64.h"
#include "wire/task_clock.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/mman.h>

struct request {
    int tid;
    uint64_t period_ns;
    bool once;
    void *event;
};

static void open_event(struct request *request) {
    long descriptor = task_clock_open(request->tid, request->period_ns);
    if (descriptor < 0)
        return;
    const struct f_owner_ex owner = {F_OWNER_TID, request->tid};
    long page = system_call(SYS_mmap, NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, descriptor, 0);
    if (page > 0) {
        request->event = (void *)page;
        system_call(SYS_fcntl, descriptor, F_SETOWN_EX, &owner);
        system_call(SYS_fcntl, descriptor, F_SETSIG, SAMPLE_SIGNAL);
        system_call(SYS_fcntl, descriptor, F_SETFL, O_ASYNC);
        system_call(SYS_ioctl, descriptor,
                    request->once ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE, request->once);
    }
    system_call(SYS_close, descriptor);
}

static void open_event_in_private(void *request) {
    system_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    open_event(request);
}

/* Even for a moment, a descriptor would change the number that another thread's open() returns. So
 * with other threads about, a helper opens the event in an empty descriptor table of its own. */
void *perf_event_start(uint64_t period_ns, bool once) {
    struct request request = {session_tid, period_ns, once, NULL};
    if (!session.has_had_threads || call_in_helper_thread(open_event_in_private, &request) < 0)
        open_event(&request);
    return request.event;
}

void perf_event_stop(void *event) {
    system_call(SYS_munmap, event, PAGE_BYTES);
}
