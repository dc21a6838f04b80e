#include "runtimes/jvm/agent/safe/java_thread.h"

#include "agent/safe/session.h"
#include "wire/system_x86_64.h"

struct jvm_threads jvm_threads;

uintptr_t jvm_current_thread(struct peek *peek) {
    uintptr_t thread = jvm_threads.known ? (uintptr_t)pthread_getspecific(jvm_threads.key) : 0;
    bool runs_java =
        thread && peek_word(peek, thread + jvm_threads.env_offset) == jvm_threads.env_functions;
    return runs_java ? thread : 0;
}

/* A collection may give heap memory back at any moment, so probing it first would not do. */
static bool copy_from_heap(void *into, uintptr_t address, size_t size) {
    const struct iovec local = {into, size}, remote = {(void *)address, size};
    return system_call(SYS_process_vm_readv, session.pid, &local, 1, &remote, 1, 0) == (long)size;
}

static uint64_t heap_number(uintptr_t object, uintptr_t offset, size_t size) {
    uint64_t number = 0;
    return object && copy_from_heap(&number, object + offset, size) ? number : 0;
}

static uintptr_t heap_reference(uintptr_t object, uintptr_t offset) {
    if (!jvm_threads.narrow_references)
        return heap_number(object, offset, 8);
    uint64_t narrow = heap_number(object, offset, 4);
    return narrow ? jvm_get(0, jvm.narrow_base) + (narrow << jvm_get(0, jvm.narrow_shift)) : 0;
}

static uintptr_t name_string(struct peek *peek, uintptr_t thread) {
    uintptr_t object = jvm_peek(peek, thread, jvm.thread_object);
    if (jvm_threads.object_is_handle)
        object = heap_number(object, 0, 8);
    return heap_reference(object, jvm_threads.name_offset);
}

void jvm_name_thread(struct peek *peek) {
    /* The launcher's name for the main thread once main() has returned. */
    static const char afterlife[] = "DestroyJavaVM";
    uintptr_t thread = jvm_current_thread(peek), string = thread ? name_string(peek, thread) : 0;
    uintptr_t bytes = heap_reference(string, jvm_threads.value_offset);
    char name[256];
    size_t size = heap_number(bytes, jvm_threads.length_offset, 4);
    size = size < sizeof name ? size : sizeof name;
    const char *encoding =
        heap_number(string, jvm_threads.coder_offset, 1) ? "UTF-16LE" : "ISO-8859-1";
    if (!size || !copy_from_heap(name, bytes + jvm_threads.data_offset, size) ||
        (size == strlen(afterlife) && memcmp(name, afterlife, size) == 0))
        return;
    /* If the objects were moved meanwhile, what was read may be anything. */
    if (name_string(peek, thread) == string &&
        heap_reference(string, jvm_threads.value_offset) == bytes)
        session_send(RECORD_THREAD_NAME, encoding, strlen(encoding) + 1, name, size);
}
