#include "agent/safe/peek.h"

#include "agent/safe/session.h"
#include "wire/system_x86_64.h"

#include <errno.h>

/* rt_sigprocmask copies the new mask in before it looks at `how`, so with an invalid one it changes
 * nothing and tells EFAULT from EINVAL. Sandboxes allow it, unlike process_vm_readv. */
static bool page_is_readable(uintptr_t page) {
    return system_call(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -EINVAL;
}

bool peek_probe(struct peek *peek, uintptr_t address, size_t size) {
    if (address < PAGE_BYTES || address + size < address)
        return false;
    for (uintptr_t page = address & -PAGE_BYTES; page < address + size; page += PAGE_BYTES) {
        uintptr_t *known = &peek->pages[page / PAGE_BYTES % LENGTH(peek->pages)];
        if (*known == page)
            continue;
        if (!page_is_readable(page))
            return false;
        *known = page;
    }
    return true;
}
