/* Names HotSpot's frames: Java methods, however they ran, its stubs, and its own C++ between. */
#include "collect/runtime.h"

#include "base/memory.h"
#include "base/table.h"
#include "runtimes/jvm/java_names.h"
#include "runtimes/jvm/java_sources.h"
#include "runtimes/jvm/records.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MARK_CALL_STUB = RUNTIME_MARK(JVM_TAG, 1), MARK_UNNAMED = RUNTIME_MARK(JVM_TAG, 2) };

/* The JVM's ways from C to Java, and its stubs that only carry a call on to its target. */
static const char *const dispatch_functions[] = {
    "JavaCalls::*", "jni_invoke_*", "jni_Call*Method*",         "Reflection::invoke_*",
    "invoke",       "thread_entry", "os::os_exception_wrapper",
};
static const char *const dispatch_stubs[] = {"call_stub", "*adapters", "?table *",
                                             "InlineCacheBuffer"};

struct line_start {
    uint32_t bytecode_index, line;
};

struct method {
    struct frame frame; /* at its first line */
    uint64_t bytecodes;
    uint32_t bytecode_count;
    ARRAY(struct line_start) lines;
};

struct site {
    ARRAY(struct stack_frame) frames;
};

/* Both tables go from a struct key to an allocated value. */
struct jvm {
    struct writer *writer;
    struct table methods, sites;
    struct java_sources sources;
};

struct key {
    uint64_t process, address;
};

static bool matches_any(const char *const *patterns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static void name_native(const struct code_place *place, const char *object_path,
                        struct native_function *function) {
    (void)place;
    if (strcmp(basename(object_path), "libjvm.so") != 0)
        return;
    function->plumbing =
        matches_any(dispatch_functions, LENGTH(dispatch_functions), function->name.name);
    if (strncmp(function->name.name, "libjvm.so+", 10) == 0)
        function->mark = MARK_UNNAMED;
}

static void *find(const struct table *table, uint32_t process, uint64_t address) {
    const uint64_t *entry = table_find(table, &(struct key){process, address}, sizeof(struct key));
    return entry ? (void *)(uintptr_t)*entry : NULL;
}

static void *find_or_add(struct table *table, uint32_t process, uint64_t address, size_t size) {
    uint64_t *entry = table_insert(table, &(struct key){process, address}, sizeof(struct key));
    if (!*entry)
        *entry = (uintptr_t)memory_zeroed(1, size);
    return (void *)(uintptr_t)*entry;
}

static uint32_t take_difference(struct cursor *stream, uint32_t bias) {
    uint64_t bytes = 0;
    uint32_t zigzag;
    memcpy(&bytes, stream->at, stream->left < JVM_NUMBER_BYTES ? stream->left : JVM_NUMBER_BYTES);
    cursor_take(stream, jvm_stream_number(bytes, bias, &zigzag));
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* A byte holds five bits of bytecodes to advance and three of lines. 0xff is an escape for larger
 * steps, and 0 is the end. */
static void read_lines(struct method *method, struct cursor *stream, uint32_t bias) {
    struct line_start start = {0};
    method->lines.count = 0;
    for (uint8_t step; (step = cursor_byte(stream));) {
        start.bytecode_index += step == 0xff ? take_difference(stream, bias) : step >> 3U;
        start.line += step == 0xff ? take_difference(stream, bias) : step & 7U;
        array_push(&method->lines, start);
    }
}

/* The table is in no order. */
static uint32_t line_at(const struct method *method, uint64_t bytecode_index) {
    struct line_start best = {0};
    for (size_t i = 0; i < method->lines.count && bytecode_index < method->bytecode_count; i++) {
        struct line_start start = method->lines.items[i];
        if (start.bytecode_index <= bytecode_index && start.bytecode_index >= best.bytecode_index)
            best = start;
    }
    return best.line;
}

static void learn_method(struct jvm *jvm, struct method *method, struct cursor *body) {
    struct jvm_method record;
    char *symbols[JVM_SYMBOLS];
    cursor_read(body, &record, sizeof record);
    for (int i = 0; i < JVM_SYMBOLS; i++) {
        const char *text = cursor_take(body, record.symbol_lengths[i]);
        symbols[i] = memory_copy(text, text ? record.symbol_lengths[i] : 0);
    }
    method->bytecodes = record.bytecodes;
    method->bytecode_count = record.bytecode_count;
    read_lines(method, body, record.stream_bias);

    CLEANUP(names_free)
    struct function_name name = java_method_name(symbols[JVM_CLASS_NAME], symbols[JVM_METHOD_NAME],
                                                 symbols[JVM_DESCRIPTOR]);
    CLEANUP(cleanup_free)
    char *path = java_source_path(symbols[JVM_CLASS_NAME], symbols[JVM_SOURCE_FILE]);
    struct function function = {.name = name.name,
                                .signature = name.signature,
                                .file = java_sources_file(&jvm->sources, path),
                                .line = line_at(method, 0),
                                .layer = LAYER_JAVA};
    method->frame =
        (struct frame){.function = writer_function(jvm->writer, &function),
                       .file = function.file,
                       .line = function.line,
                       .flags = java_class_is_glue(symbols[JVM_CLASS_NAME]) ? FRAME_PLUMBING : 0};
    for (int i = 0; i < JVM_SYMBOLS; i++)
        free(symbols[i]);
}

static struct stack_frame method_frame(struct jvm *jvm, const struct method *method,
                                       int64_t bytecode_index) {
    if (!method)
        return stack_frame_named(jvm->writer, "[unknown Java method]", LAYER_JAVA, 0);
    struct stack_frame named = {.frame = method->frame};
    if (bytecode_index >= 0 || bytecode_index == JVM_NO_INDEX)
        named.frame.line = line_at(method, (uint64_t)bytecode_index);
    return named;
}

static void learn_site(struct jvm *jvm, uint32_t process, struct site *site, struct cursor *body) {
    size_t count = body->left / sizeof(struct jvm_scope);
    const struct jvm_scope *scopes = cursor_take(body, count * sizeof *scopes);
    while (count--) {
        const struct method *method = find(&jvm->methods, process, scopes[count].method);
        struct stack_frame named = method_frame(jvm, method, scopes[count].bytecode_index);
        named.frame.flags |= site->frames.count ? FRAME_INLINED : 0;
        named.id = writer_frame(jvm->writer, &named.frame);
        array_push(&site->frames, named);
    }
}

static void learn_stub(struct jvm *jvm, struct site *site, const struct cursor *body) {
    CLEANUP(cleanup_free) char *name = memory_copy(body->at, body->left);
    bool dispatches = matches_any(dispatch_stubs, LENGTH(dispatch_stubs), name);
    struct stack_frame named =
        stack_frame_named(jvm->writer, name, LAYER_NATIVE, dispatches ? FRAME_PLUMBING : 0);
    named.id = writer_frame(jvm->writer, &named.frame);
    named.mark = strcmp(name, "call_stub") == 0 ? MARK_CALL_STUB : 0;
    array_push(&site->frames, named);
}

static void learn(void *state, uint32_t process, struct cursor *body) {
    struct jvm *jvm = state;
    struct jvm_record record;
    cursor_read(body, &record, sizeof record);
    if (record.kind == JVM_METHOD) {
        learn_method(
            jvm, find_or_add(&jvm->methods, process, record.address, sizeof(struct method)), body);
        return;
    }
    struct site *site = find_or_add(&jvm->sites, process, record.address, sizeof *site);
    site->frames.count = 0;
    if (record.kind == JVM_SITE)
        learn_site(jvm, process, site, body);
    else
        learn_stub(jvm, site, body);
}

static void push_frames(void *state, uint32_t process, uint64_t value, uint64_t detail,
                        struct named_stack *stack) {
    struct jvm *jvm = state;
    if (detail != JVM_GENERATED_CODE) {
        const struct method *method = find(&jvm->methods, process, value);
        int64_t index = method && detail ? (int64_t)(detail - method->bytecodes) : -1;
        stack_push(stack, method_frame(jvm, method, detail && index < 0 ? JVM_NO_INDEX : index));
        return;
    }
    const struct site *site = find(&jvm->sites, process, value);
    if (!site || !site->frames.count) {
        stack_push(stack, method_frame(jvm, NULL, 0));
        return;
    }
    /* Without its symbols, the JVM's way into Java is known by its place. */
    for (size_t i = stack->frames.count; site->frames.items[0].mark == MARK_CALL_STUB && i-- &&
                                         stack->frames.items[i].mark == MARK_UNNAMED;)
        stack_frame_hide(&stack->frames.items[i]);
    for (size_t i = 0; i < site->frames.count; i++)
        stack_push(stack, site->frames.items[i]);
}

static void see_object(void *state, const struct process *process, const char *path) {
    struct jvm *jvm = state;
    if (strcmp(basename(path), "libjvm.so") == 0)
        java_sources_add_jvm(&jvm->sources, process, path);
}

static void *open_state(struct writer *writer, struct keeper *keeper) {
    struct jvm *jvm = memory_zeroed(1, sizeof *jvm);
    jvm->writer = writer;
    jvm->sources.keeper = keeper;
    return jvm;
}

static void close_state(void *state) {
    struct jvm *jvm = state;
    for (size_t i = 0; i < jvm->methods.entries.count; i++) {
        struct method *method = (void *)(uintptr_t)jvm->methods.entries.items[i].value;
        array_free(&method->lines);
        free(method);
    }
    for (size_t i = 0; i < jvm->sites.entries.count; i++) {
        struct site *site = (void *)(uintptr_t)jvm->sites.entries.items[i].value;
        array_free(&site->frames);
        free(site);
    }
    table_free(&jvm->methods);
    table_free(&jvm->sites);
    java_sources_free(&jvm->sources);
    free(jvm);
}

const struct runtime jvm_runtime = {
    .name_native = name_native,
    .tag = JVM_TAG,
    .open = open_state,
    .close = close_state,
    .see_object = see_object,
    .learn = learn,
    .push_frames = push_frames,
};
