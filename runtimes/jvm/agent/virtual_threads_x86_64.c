#include "runtimes/jvm/agent/virtual_threads.h"

#include "agent/safe/instruction_x86_64.h"
#include "agent/safe/session.h"
#include "runtimes/jvm/agent/safe/continuations.h"
#include "runtimes/jvm/agent/safe/heap.h"

#define CHUNK_CLASS "jdk/internal/vm/StackChunk"

/* The barrier comes first. Each has had two names. */
static const char *const thaw_stub_names[][2] = {
    {"cont_returnBarrier", "Cont thaw return barrier"},
    {"cont_returnBarrierExc", "Cont thaw return barrier exception"},
    {"cont_thaw", "Cont thaw"},
};

/* The barrier begins by loading rsp from the JavaThread, which is in r15. */
static uintptr_t entry_offset(uintptr_t barrier) {
    struct instruction code;
    bool loads_rsp = instruction_decode(&(struct peek){0}, barrier, &code) && code.opcode == 0x8b &&
                     code.reg == RSP && code.in_memory && code.base == R15;
    return loads_rsp ? (uintptr_t)code.displacement : 0;
}

/* A collection may move the class's object meanwhile, and then its handle changes. */
static uintptr_t instance_size(void *class) {
    uintptr_t object, klass;
    do {
        object = jvm_heap_number((uintptr_t) class, 0, 8);
        klass = jvm_heap_number(object, jvm_get(0, jvm.klass_offset), 8);
    } while (object != jvm_heap_number((uintptr_t) class, 0, 8));
    return jvm_heap_number(klass, jvm.instance_size.offset, 4) & ~(uintptr_t)7;
}

static void learn_chunks(jni_env *env, struct jvm_continuations *learnt) {
    void *class = jni_find_class(env, CHUNK_CLASS);
    learnt->parent_offset = jni_field_offset(env, class, "parent", "L" CHUNK_CLASS ";");
    learnt->top_offset = jni_field_offset(env, class, "sp", "I");
    learnt->bottom_offset = jni_field_offset(env, class, "bottom", "I");
    learnt->words_offset = instance_size(class);
    jni_release(env, class);
}

bool virtual_threads_learn(jni_env *env, void *continuation_class) {
    struct jvm_continuations *learnt = &jvm_continuations;
    for (size_t i = 0; i < LENGTH(thaw_stub_names); i++)
        for (size_t j = 0; j < LENGTH(*thaw_stub_names) && !learnt->thaw_stubs[i].name; j++)
            learnt->thaw_stubs[i] = jvm_stub_named(thaw_stub_names[i][j]);
    learnt->entry_offset = entry_offset(learnt->thaw_stubs[0].begin);
    learnt->enter_method = jni_static_method(env, continuation_class, "enterSpecial",
                                             "(Ljdk/internal/vm/Continuation;ZZ)V");
    learnt->yield_method = jni_static_method(env, continuation_class, "doYield", "()I");
    learnt->tail_offset = jni_field_offset(env, continuation_class, "tail", "L" CHUNK_CLASS ";");
    learn_chunks(env, learnt);
    if (!learnt->entry_offset || !learnt->enter_method)
        return false;
    if (!learnt->top_offset || !learnt->bottom_offset || !learnt->words_offset)
        learnt->tail_offset = 0;
    learnt->barrier = learnt->thaw_stubs[0].begin;
    return learnt->tail_offset;
}
