#include "runtimes/jvm/agent/safe/heap.h"

#include "agent/safe/session.h"
#include "wire/system_x86_64.h"

#include <errno.h>

bool jvm_copy(void *into, uintptr_t address, size_t size) {
    const struct iovec local = {into, size}, remote = {(void *)address, size};
    long copied = system_call(SYS_process_vm_readv, session.pid, &local, 1, &remote, 1, 0);
    if (copied != -EPERM && copied != -ENOSYS)
        return copied == (long)size;
    /* Some containers forbid that call. A probe just before the copy is the next best thing. */
    if (!peek_readable(&(struct peek){0}, address, size))
        return false;
    memcpy(into, (const void *)address, size);
    return true;
}

uint64_t jvm_heap_number(uintptr_t object, uintptr_t offset, size_t size) {
    uint64_t number = 0;
    return object && jvm_copy(&number, object + offset, size) ? number : 0;
}

/* Generational ZGC sets one of four bits in a pointer, and keeps the address just above that. */
static uintptr_t without_colour(uint64_t pointer) {
    enum { REMAPPED_BITS = 0xf000 };
    if (!jvm_threads.coloured_references)
        return pointer;
    return pointer & REMAPPED_BITS ? pointer >> (__builtin_ctzl(pointer & REMAPPED_BITS) + 1) : 0;
}

uintptr_t jvm_heap_reference(uintptr_t object, uintptr_t offset) {
    if (!jvm_threads.narrow_references)
        return without_colour(jvm_heap_number(object, offset, 8));
    uint64_t narrow = jvm_heap_number(object, offset, 4);
    return narrow ? jvm_get(0, jvm.narrow_base) + (narrow << jvm_get(0, jvm.narrow_shift)) : 0;
}

uintptr_t jvm_heap_resolve(uintptr_t handle) {
    return without_colour(jvm_heap_number(handle, 0, 8));
}
