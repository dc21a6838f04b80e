#include "runtimes/jvm/agent/safe/describe.h"

#include "agent/safe/memo.h"
#include "agent/safe/session.h"
#include "runtimes/jvm/records.h"

enum {
    HAS_LINE_TABLE = 1,
    LINE_TABLE_LIMIT = 48 * 1024,
    SYMBOL_LIMIT = 4096,
    STUB_NAME_LIMIT = 100
};

static struct memo checked_methods, sent_methods, sent_code;

/* The parts begin with a place for the record's own header. */
static bool send(struct walk *walk, enum jvm_record_kind kind, uintptr_t address,
                 struct iovec *parts, int count) {
    struct jvm_record record = {kind, address};
    parts[0] = (struct iovec){&record, sizeof record};
    bool sent = session_send_parts(RECORD_RUNTIME, JVM_TAG, parts, count);
    parts[0].iov_base = NULL;
    walk->incomplete |= !sent;
    return sent;
}

static struct iovec symbol_text(struct peek *peek, uintptr_t symbol) {
    size_t length = jvm_peek(peek, symbol, jvm.symbol_length);
    length = length < SYMBOL_LIMIT ? length : SYMBOL_LIMIT;
    uintptr_t text = symbol + jvm.symbol_body.offset;
    return (struct iovec){(void *)text, length && peek_readable(peek, text, length) ? length : 0};
}

static struct iovec pool_text(struct peek *peek, uintptr_t pool, uint64_t index) {
    if (!index || index >= jvm_peek(peek, pool, jvm.pool_length))
        return (struct iovec){"", 0};
    return symbol_text(peek,
                       peek_word(peek, pool + jvm.constant_pool_size + 8 * index) & ~(uintptr_t)1);
}

static bool find_symbols(struct peek *peek, uintptr_t constant, struct iovec symbols[JVM_SYMBOLS]) {
    uintptr_t pool = jvm_peek(peek, constant, jvm.constants);
    uintptr_t holder = jvm_peek(peek, pool, jvm.pool_holder);
    symbols[JVM_CLASS_NAME] = symbol_text(peek, jvm_peek(peek, holder, jvm.class_name));
    symbols[JVM_METHOD_NAME] = pool_text(peek, pool, jvm_peek(peek, constant, jvm.name_index));
    symbols[JVM_DESCRIPTOR] = pool_text(peek, pool, jvm_peek(peek, constant, jvm.descriptor_index));
    symbols[JVM_SOURCE_FILE] = pool_text(peek, pool,
                                         jvm_peek(peek, pool, jvm.pool_source_index) |
                                             jvm_peek(peek, holder, jvm.class_source_index));
    return symbols[JVM_CLASS_NAME].iov_len && symbols[JVM_METHOD_NAME].iov_len &&
           symbols[JVM_DESCRIPTOR].iov_len &&
           *(const char *)symbols[JVM_DESCRIPTOR].iov_base == '(';
}

/* It follows the bytecodes, and marks its own end. */
static struct iovec line_table(struct peek *peek, uintptr_t constant,
                               const struct jvm_method *method) {
    uintptr_t start = method->bytecodes + method->bytecode_count;
    uintptr_t size = constant + 8 * jvm_peek(peek, constant, jvm.const_method_words) - start;
    size = size < LINE_TABLE_LIMIT ? size : LINE_TABLE_LIMIT;
    bool there = jvm_peek(peek, constant, jvm.const_method_flags) & HAS_LINE_TABLE &&
                 peek_readable(peek, start, size);
    return (struct iovec){(void *)start, there ? size : 0};
}

/* A Method that was seen on a stack can't be unloaded before another collection has begun, so until
 * then it needs no second look. The clock covers redefinition, which frees without one. */
static uint64_t epoch(const struct walk *walk) {
    uintptr_t heap = jvm_get(0, jvm.heap);
    uint64_t collections = heap ? jvm_get(heap, jvm.collection_count) : 0;
    return memo_mix(memo_mix(session.process, collections), walk->time_ns >> 28);
}

bool jvm_describe_method(struct walk *walk, uintptr_t address) {
    uint64_t now = epoch(walk);
    if (memo_has(&checked_methods, address, now))
        return true;

    struct peek *peek = &walk->peek;
    uintptr_t constant = jvm_peek(peek, address, jvm.const_method);
    struct jvm_method method = {
        .bytecodes = constant + jvm.const_method_size,
        .bytecode_count = (uint32_t)jvm_peek(peek, constant, jvm.bytecode_count),
        .stream_bias = jvm.stream_bias,
    };
    struct iovec parts[2 + JVM_SYMBOLS + 1] = {[1] = {&method, sizeof method}},
                                         *symbols = parts + 2;
    if (!find_symbols(peek, constant, symbols))
        return false;
    uint64_t contents = memo_mix(memo_mix(session.process, constant), method.bytecode_count);
    for (int i = 0; i < JVM_SYMBOLS; i++) {
        method.symbol_lengths[i] = (uint16_t)symbols[i].iov_len;
        contents = memo_mix_bytes(contents, symbols[i].iov_base, symbols[i].iov_len);
    }
    if (!memo_has(&sent_methods, address, contents)) {
        symbols[JVM_SYMBOLS] = line_table(peek, constant, &method);
        if (!send(walk, JVM_METHOD, address, parts, LENGTH(parts)))
            return true;
        memo_set(&sent_methods, address, contents);
    }
    memo_set(&checked_methods, address, now);
    return true;
}

/* The tables that map a compiled method's code back to bytecodes. */
struct debug_tables {
    uintptr_t pcs, pcs_end, scopes, metadata;
};

static struct debug_tables debug_tables(uintptr_t method) {
    if (jvm.scopes_begin.size)
        return (struct debug_tables){
            method + jvm_get(method, jvm.pcs_offset), method + jvm_get(method, jvm.pcs_end_offset),
            jvm_get(method, jvm.scopes_begin), method + jvm_get(method, jvm.metadata_offset)};
    uintptr_t data = jvm_get(method, jvm.immutable_data),
              scopes = data + jvm_get(method, jvm.scopes_offset);
    return (struct debug_tables){data + jvm_get(method, jvm.pcs_offset), scopes, scopes,
                                 jvm_get(method, jvm.mutable_data) +
                                     jvm_get(method, jvm.relocation_size)};
}

/* An entry describes the code that ends at its offset. Returns its place among the scopes, or 0. */
static uint32_t find_scope(struct peek *peek, const struct debug_tables *tables, int64_t offset) {
    uint64_t count =
        tables->pcs_end > tables->pcs ? (tables->pcs_end - tables->pcs) / jvm.pc_desc_size : 0;
    uint64_t low = 0, high = count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if ((int64_t)jvm_peek(peek, tables->pcs + middle * jvm.pc_desc_size, jvm.pc_desc_offset) <=
            offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count
               ? (uint32_t)jvm_peek(peek, tables->pcs + low * jvm.pc_desc_size, jvm.pc_desc_scope)
               : 0;
}

static uint32_t take_number(struct peek *peek, uintptr_t *at) {
    uint32_t number;
    *at += jvm_stream_number(peek_number(peek, *at, JVM_NUMBER_BYTES), jvm.stream_bias, &number);
    return number;
}

/* A scope begins with its caller's place, its method's index from 1, and its bytecode index + 1. */
static size_t read_scopes(struct walk *walk, const struct jvm_blob *blob, uintptr_t address,
                          struct jvm_scope scopes[JVM_INLINE_LIMIT]) {
    struct peek *peek = &walk->peek;
    struct debug_tables tables = debug_tables(blob->address);
    size_t count = 0;
    for (uint32_t place = find_scope(peek, &tables, (int64_t)(address - blob->code)); place;
         count++) {
        uintptr_t at = tables.scopes + place;
        place = take_number(peek, &at);
        uintptr_t method =
            peek_word(peek, tables.metadata + 8 * ((uintptr_t)take_number(peek, &at) - 1));
        if (count == JVM_INLINE_LIMIT || !jvm_describe_method(walk, method))
            return 0;
        scopes[count] = (struct jvm_scope){method, (int64_t)take_number(peek, &at) - 1};
    }
    return count;
}

static bool send_site(struct walk *walk, const struct jvm_blob *blob, uintptr_t address,
                      bool in_prologue) {
    struct jvm_scope scopes[JVM_INLINE_LIMIT];
    size_t count = in_prologue ? 0 : read_scopes(walk, blob, address, scopes);
    if (!count) {
        scopes[0] = (struct jvm_scope){jvm_get(blob->address, jvm.nmethod_method),
                                       in_prologue ? -1 : JVM_NO_INDEX};
        count = jvm_describe_method(walk, scopes[0].method);
    }
    struct iovec parts[] = {{0}, {scopes, count * sizeof *scopes}};
    return !walk->incomplete && send(walk, JVM_SITE, address, parts, LENGTH(parts));
}

static bool send_stub(struct walk *walk, uintptr_t name, uintptr_t address) {
    size_t length = 0;
    while (length < STUB_NAME_LIMIT && peek_number(&walk->peek, name + length, 1))
        length++;
    struct iovec parts[] = {{0}, {(void *)name, length}};
    if (address + 1 == jvm_get(0, jvm.call_stub_return))
        parts[1] = (struct iovec){"call_stub", strlen("call_stub")};
    return send(walk, JVM_STUB, address, parts, LENGTH(parts));
}

void jvm_describe_code(struct walk *walk, const struct jvm_blob *blob, uintptr_t address,
                       bool in_prologue) {
    uint64_t what = blob->is_method ? jvm_get(blob->address, jvm.compile_id)
                                    : jvm_peek(&walk->peek, blob->address, jvm.blob_name);
    uint64_t version = memo_mix(session.process, what);
    if (!memo_has(&sent_code, address, version) &&
        (blob->is_method ? send_site(walk, blob, address, in_prologue)
                         : send_stub(walk, what, address)))
        memo_set(&sent_code, address, version);
}
