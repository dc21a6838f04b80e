/* Enters HotSpot as it is created. It adds no option and no JVMTI agent, so the JVM prints no
 * notice, and its list of arguments stays the user's. */
#include "agent/patch.h"
#include "agent/runtime.h"
#include "agent/safe/session.h"
#include "runtimes/jvm/agent/safe/frames.h"
#include "runtimes/jvm/agent/safe/java_thread.h"
#include "runtimes/jvm/agent/vm_structs.h"

/* As much of JNIEnv as we use; the JNI specification fixes these places in its table. */
typedef void *const *jni_env;
enum { FIND_CLASS = 6, EXCEPTION_CLEAR = 17, DELETE_LOCAL_REF = 23, GET_FIELD_ID = 94 };

static struct image library;
static int (*original_create)(void **vm, jni_env **env, void *arguments);

/* HotSpot's id for an instance field is its offset, above two bits of tag. */
static uintptr_t field_offset(jni_env *env, const char *class_name, const char *name,
                              const char *type) {
    void *(*find_class)(jni_env *, const char *) = (*env)[FIND_CLASS];
    uintptr_t (*get_field_id)(jni_env *, void *, const char *, const char *) = (*env)[GET_FIELD_ID];
    void (*exception_clear)(jni_env *) = (*env)[EXCEPTION_CLEAR];
    void (*delete_local_ref)(jni_env *, void *) = (*env)[DELETE_LOCAL_REF];
    void *class = find_class(env, class_name);
    uintptr_t id = class ? get_field_id(env, class, name, type) : 0;
    exception_clear(env);
    delete_local_ref(env, class);
    return id >> 2;
}

static bool flag_is_set(const char *name) {
    const bool *flag = vm_structs_flag(name);
    return flag && *flag;
}

static void learn_object_layout(jni_env *env) {
    jvm_threads.name_offset = field_offset(env, "java/lang/Thread", "name", "Ljava/lang/String;");
    jvm_threads.value_offset = field_offset(env, "java/lang/String", "value", "[B");
    jvm_threads.coder_offset = field_offset(env, "java/lang/String", "coder", "B");
    jvm_threads.narrow_references = flag_is_set("UseCompressedOops");
    jvm_threads.object_is_handle = vm_structs_version() >= 16;
    jvm_threads.length_offset = flag_is_set("UseCompactObjectHeaders")      ? 8
                                : flag_is_set("UseCompressedClassPointers") ? 12
                                                                            : 16;
    bool pads_header = jvm_threads.length_offset == 16 && vm_structs_version() < 23;
    jvm_threads.data_offset = jvm_threads.length_offset + (pads_header ? 8 : 4);
}

/* HotSpot keeps its current Thread under a pthread key, for its own signal handlers. It is the one
 * whose value, in this thread, is the object that holds `env`. */
static void learn_threads(jni_env *env) {
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
        uintptr_t offset = (uintptr_t)env - (uintptr_t)pthread_getspecific(key);
        if (offset == 0 || offset >= jvm.java_thread_size)
            continue;
        jvm_threads.key = key;
        jvm_threads.env_offset = offset;
        jvm_threads.env_functions = (uintptr_t)*env;
        learn_object_layout(env);
        jvm_threads.known = true;
        return;
    }
}

static int create_vm(void **vm, jni_env **env, void *arguments) {
    if (jvm.known)
        return original_create(vm, env, arguments);
    if (!vm_structs_read(&library)) {
        session_note("runs a JVM that strata does not know (it knows HotSpot 11 to 21, and 25), so "
                     "its Java methods have no names");
        return original_create(vm, env, arguments);
    }
    /* Has the compilers record the bytecode of every instruction, and not just of safepoints. Their
     * code stays the same, and the command line can still turn it off. */
    bool *debug_non_safepoints = vm_structs_flag("DebugNonSafepoints");
    if (debug_non_safepoints)
        *debug_non_safepoints = true;
    jvm.known = true;
    int status = original_create(vm, env, arguments);
    if (status == 0)
        learn_threads(*env);
    return status;
}

static void object_loaded(const struct image *object) {
    if (library.segments || !image_symbol(object, "gHotSpotVMStructs", NULL))
        return;
    library = *object;
    if (!patch_functions(object, &(struct patch){"JNI_CreateJavaVM", create_vm, &original_create},
                         1))
        session_note("runs a JVM that strata could not enter, so its Java methods have no names");
}

static void object_unloaded(uintptr_t start, uintptr_t end) {
    if ((uintptr_t)library.segments - start < end - start) {
        jvm.known = jvm_threads.known = false;
        library = (struct image){0};
    }
}

const struct agent_runtime jvm_agent = {
    .object_loaded = object_loaded,
    .object_unloaded = object_unloaded,
    .step = jvm_step,
    .name_thread = jvm_name_thread,
};
