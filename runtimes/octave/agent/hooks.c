/* Octave's interpreter walks a tree, so each call of .m code and each statement is a C++ call. The
 * agent wraps those three, and asks Octave's own exported accessors about their arguments. It needs
 * none of Octave's headers, and knows the layout of none of its classes. */
#include "agent/patch.h"
#include "agent/runtime.h"
#include "agent/safe/memo.h"
#include "agent/safe/session.h"
#include "runtimes/octave/agent/safe/step.h"
#include "runtimes/octave/records.h"

/* libstdc++'s std::string. */
struct string {
    const char *text;
    size_t length;
    char short_text[16];
};

typedef void string_accessor(struct string *result, const void *self);

/* A virtual function, known by one class's table and that class's version of it. In Octave 10,
 * the versions that are defined in headers are not exported. */
struct virtual_accessor {
    string_accessor *const *table, *sample;
    size_t table_bytes;
};

static struct {
    struct virtual_accessor name, file_name;
    int (*statement_line)(const void *self);
    const void *(*body_expression)(const void *self);
    int (*expression_line)(const void *self);
    void (*destroy_code)(void *self);
    void (*destroy_string)(struct string *self);
} octave;

/* For wrappers_x86_64.S. */
void *octave_original_call, *octave_original_script, *octave_original_statement;
extern char octave_wrap_call[], octave_wrap_script[], octave_wrap_statement[];
extern char octave_return_call[], octave_return_script[], octave_return_statement[];
uint64_t octave_describe_code(const void *code);
uint64_t octave_describe_statement(const void *statement);

/* The ids of live functions. Only the interpreter's thread runs .m code. */
static struct known_code {
    const void *code;
    uint64_t id;
} known_codes[4096];

static struct memo sent_ids;

static struct known_code *known_code(const void *code) {
    return &known_codes[memo_mix(0, (uintptr_t)code) % LENGTH(known_codes)];
}

/* An anonymous function is one expression, so no statement will give its line. */
static uint64_t anonymous_line(const void *function, const struct string *name) {
    bool is_anonymous = strncmp(name->text, OCTAVE_ANONYMOUS, strlen(OCTAVE_ANONYMOUS)) == 0;
    const void *body = is_anonymous && octave.body_expression && octave.expression_line
                           ? octave.body_expression(function)
                           : NULL;
    int line = body ? octave.expression_line(body) : 0;
    return line > 0 ? line : 0;
}

static bool send_function(struct octave_function_record record, const struct string *name,
                          const struct string *file) {
    uint64_t id = record.id;
    const struct iovec parts[] = {{&record, sizeof record},
                                  {(void *)name->text, name->length + 1},
                                  {(void *)file->text, file->length + 1}};
    if (!memo_has(&sent_ids, id, 0) &&
        !session_send_parts(RECORD_RUNTIME, OCTAVE_TAG, parts, LENGTH(parts)))
        return false;
    memo_set(&sent_ids, id, 0);
    return true;
}

/* The object's own version, or NULL. The table is filled in only after the library was hooked. */
static string_accessor *override_of(const struct virtual_accessor *accessor, const void *object) {
    enum { HEADER_WORDS = 2 };
    for (size_t slot = HEADER_WORDS; slot < accessor->table_bytes / sizeof(void *); slot++)
        if (accessor->table[slot] == accessor->sample)
            return (*(string_accessor *const *const *)object)[slot - HEADER_WORDS];
    return NULL;
}

uint64_t octave_describe_code(const void *code) {
    struct known_code *known = known_code(code);
    if (known->code == code || !session_is_live())
        return known->id;
    string_accessor *get_name = override_of(&octave.name, code);
    string_accessor *get_file = override_of(&octave.file_name, code);
    if (!get_name || !get_file)
        return 0;
    struct string name, file;
    get_name(&name, code);
    get_file(&file, code);
    uint64_t line = anonymous_line(code, &name);
    uint64_t id =
        memo_mix_bytes(memo_mix_bytes(line, name.text, name.length), file.text, file.length);
    if (send_function((struct octave_function_record){id, line}, &name, &file))
        *known = (struct known_code){code, id};
    octave.destroy_string(&name);
    octave.destroy_string(&file);
    return id;
}

uint64_t octave_describe_statement(const void *statement) {
    int line = octave.statement_line(statement);
    return line > 0 ? line : 0;
}

/* A freed function's address soon goes to another. */
static void destroy_code(void *code) {
    struct known_code *known = known_code(code);
    if (known->code == code)
        known->code = NULL;
    octave.destroy_code(code);
}

static bool find_accessor(const struct image *library, struct virtual_accessor *accessor,
                          const char *table, const char *sample) {
    accessor->table = image_symbol(library, table, &accessor->table_bytes);
    accessor->sample = image_symbol(library, sample, NULL);
    return accessor->table && accessor->sample;
}

static bool hook(const struct image *library) {
    if (!find_accessor(library, &octave.name, "_ZTV20octave_user_function",
                       "_ZNK20octave_user_function13profiler_nameB5cxx11Ev") ||
        !find_accessor(library, &octave.file_name, "_ZTV19octave_dld_function",
                       "_ZNK19octave_dld_function13fcn_file_nameB5cxx11Ev"))
        return false;
    octave.statement_line = image_symbol(library, "_ZNK6octave14tree_statement4lineEv", NULL);
    octave.body_expression =
        image_symbol(library, "_ZN20octave_user_function12special_exprEv", NULL);
    octave.expression_line = image_symbol(library, "_ZNK6octave4tree4lineEv", NULL);

    const struct patch destructor = {"_ZN16octave_user_codeD2Ev", destroy_code,
                                     &octave.destroy_code};
    const struct patch wrappers[] = {
        {"_ZN6octave14tree_evaluator21execute_user_functionER20octave_user_functioniRK17octave_"
         "value_list",
         octave_wrap_call, &octave_original_call},
        {"_ZN6octave14tree_evaluator19execute_user_scriptER18octave_user_scriptiRK17octave_value_"
         "list",
         octave_wrap_script, &octave_original_script},
        {"_ZN6octave14tree_evaluator15visit_statementERNS_14tree_statementE", octave_wrap_statement,
         &octave_original_statement},
    };
    return octave.statement_line && patch_functions(library, &destructor, 1) &&
           patch_functions(library, wrappers, LENGTH(wrappers));
}

static bool is_interpreter(const struct image *object) {
    const char *names = image_table(object, DT_STRTAB);
    return image_symbol(object, "_ZN6octave11interpreter7executeEv", NULL) ||
           (names && strstr(names + image_dynamic(object, DT_SONAME), "liboctinterp."));
}

/* Octave's library and libstdc++ come in either order. */
static void object_loaded(const struct image *object) {
    static struct image interpreter;
    if (!octave.destroy_string)
        octave.destroy_string =
            image_symbol(object, "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev", NULL);
    if (is_interpreter(object))
        interpreter = *object;
    if (!interpreter.segments || !octave.destroy_string)
        return;
    if (hook(&interpreter)) /* the frames of only some of the wrappers would mislead */
        octave_returns = (struct octave_returns){octave_return_call, octave_return_script,
                                                 octave_return_statement};
    else
        session_note("is a version of Octave that strata does not know, so its stacks show the "
                     "interpreter instead of .m functions");
    interpreter = (struct image){0};
}

static void object_unloaded(uintptr_t start, uintptr_t end) {
    if ((uintptr_t)octave.destroy_string - start < end - start)
        octave.destroy_string = NULL;
}

const struct agent_runtime octave_agent = {
    .object_loaded = object_loaded,
    .object_unloaded = object_unloaded,
    .step = octave_step,
};
