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

static struct {
    string_accessor *function_name, *script_name, *file_name;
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
uint64_t octave_describe_function(const void *function);
uint64_t octave_describe_script(const void *script);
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

static uint64_t describe(const void *code, string_accessor *get_name) {
    struct known_code *known = known_code(code);
    if (known->code == code || !session_is_live())
        return known->id;
    struct string name, file;
    get_name(&name, code);
    octave.file_name(&file, code);
    uint64_t line = anonymous_line(code, &name);
    uint64_t id =
        memo_mix_bytes(memo_mix_bytes(line, name.text, name.length), file.text, file.length);
    if (send_function((struct octave_function_record){id, line}, &name, &file))
        *known = (struct known_code){code, id};
    octave.destroy_string(&name);
    octave.destroy_string(&file);
    return id;
}

uint64_t octave_describe_function(const void *function) {
    return describe(function, octave.function_name);
}

uint64_t octave_describe_script(const void *script) {
    return describe(script, octave.script_name);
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

static bool hook(const struct image *library) {
    octave.function_name =
        image_symbol(library, "_ZNK20octave_user_function13profiler_nameB5cxx11Ev", NULL);
    octave.script_name =
        image_symbol(library, "_ZNK15octave_function13profiler_nameB5cxx11Ev", NULL);
    octave.file_name =
        image_symbol(library, "_ZNK16octave_user_code13fcn_file_nameB5cxx11Ev", NULL);
    octave.statement_line = image_symbol(library, "_ZNK6octave14tree_statement4lineEv", NULL);
    octave.body_expression =
        image_symbol(library, "_ZN20octave_user_function12special_exprEv", NULL);
    octave.expression_line = image_symbol(library, "_ZNK6octave4tree4lineEv", NULL);
    octave_returns =
        (struct octave_returns){octave_return_call, octave_return_script, octave_return_statement};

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
    return octave.function_name && octave.script_name && octave.file_name &&
           octave.statement_line && octave.destroy_string &&
           patch_functions(library, &destructor, 1) &&
           patch_functions(library, wrappers, LENGTH(wrappers));
}

/* Octave's library and libstdc++ come in either order. */
static void object_loaded(const struct image *object) {
    static struct image interpreter;
    if (!octave.destroy_string)
        octave.destroy_string =
            image_symbol(object, "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev", NULL);
    if (image_symbol(object, "_ZN6octave11interpreter7executeEv", NULL))
        interpreter = *object;
    if (!interpreter.segments || !octave.destroy_string)
        return;
    if (!hook(&interpreter))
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
