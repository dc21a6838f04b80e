/* Types, and the headings of functions. */
#include "runtimes/d/parser.h"

#include <string.h>

struct word {
    const char *code, *text;
};

static const struct word basic_types[] = {
    {"v", "void"},      {"g", "byte"},         {"h", "ubyte"},
    {"s", "short"},     {"t", "ushort"},       {"i", "int"},
    {"k", "uint"},      {"l", "long"},         {"m", "ulong"},
    {"zi", "cent"},     {"zk", "ucent"},       {"f", "float"},
    {"d", "double"},    {"e", "real"},         {"o", "ifloat"},
    {"p", "idouble"},   {"j", "ireal"},        {"q", "cfloat"},
    {"r", "cdouble"},   {"c", "creal"},        {"b", "bool"},
    {"a", "char"},      {"u", "wchar"},        {"w", "dchar"},
    {"Nn", "noreturn"}, {"n", "typeof(null)"}, {0}};

static const struct word strings[] = {
    {"Aya", "string"}, {"Ayu", "wstring"}, {"Ayw", "dstring"}, {0}};

static const struct word modifiers[] = {
    {"x", "const"}, {"y", "immutable"}, {"O", "shared"}, {"Ng", "inout"}, {0}};

static const struct word conventions[] = {
    {"F", ""}, {"U", "extern (C) "}, {"W", "extern (Windows) "}, {"R", "extern (C++) "}, {0}};

static const struct word attributes[] = {{"Na", "pure"},
                                         {"Nb", "nothrow"},
                                         {"Nc", "ref"},
                                         {"Nd", "@property"},
                                         {"Ne", "@trusted"},
                                         {"Nf", "@safe"},
                                         {"Ni", "@nogc"},
                                         {"Nj", "return"},
                                         {"Nl", "scope"},
                                         {"Nm", "@live"},
                                         {0}};

static const struct word storage_classes[] = {
    {"M", "scope"}, {"Nk", "return"}, {"I", "in"}, {"J", "out"}, {"K", "ref"}, {"L", "lazy"}, {0}};

static const char *accept_word(struct d_parser *parser, const struct word *words) {
    for (; words->code; words++)
        if (d_accept(parser, words->code))
            return words->text;
    return NULL;
}

/* Prints each with a space after it. */
static void read_words(struct d_parser *parser, const struct word *words) {
    for (const char *text; (text = accept_word(parser, words));) {
        d_print(parser, text);
        d_print(parser, " ");
    }
}

static void parameters(struct d_parser *parser) {
    d_print(parser, "(");
    for (bool first = true; !parser->failed && !d_accept(parser, "Z"); first = false) {
        if (d_accept(parser, "X")) {
            d_print(parser, "...");
            break;
        }
        d_print(parser, first ? "" : ", ");
        if (d_accept(parser, "Y")) {
            d_print(parser, "...");
            break;
        }
        read_words(parser, storage_classes);
        d_type(parser);
    }
    d_print(parser, ")");
}

bool d_at_function(const struct d_parser *parser) {
    struct d_parser ahead = *parser;
    if (d_accept(&ahead, "M"))
        while (accept_word(&ahead, modifiers))
            continue;
    const char *target = d_back_reference(parser, &ahead.at);
    if (target)
        ahead.at = target;
    return accept_word(&ahead, conventions) != NULL;
}

size_t d_function_heading(struct d_parser *parser, const char **result) {
    d_accept(parser, "M");
    read_words(parser, modifiers);
    const char *target = d_back_reference(parser, &parser->at), *resume = parser->at;
    *result = target;
    if (target && parser->muted)
        return parser->text.count;
    if (target)
        parser->at = target;

    const char *convention = accept_word(parser, conventions);
    if (convention)
        d_print(parser, convention);
    else
        d_fail(parser);
    read_words(parser, attributes);
    size_t start = parser->text.count;
    parameters(parser);
    if (target && !parser->failed) {
        *result = parser->at;
        parser->at = resume;
    }
    return start;
}

/* `int delegate(char) pure`, which is mangled in nearly the opposite order. */
static void function_type(struct d_parser *parser, const char *keyword) {
    const char *result;
    size_t start = parser->text.count, list = d_function_heading(parser, &result);
    if (parser->brief && list > start) {
        size_t length = parser->text.count - list;
        d_move_forward(parser, start, list);
        parser->text.count = start + length;
    } else if (list > start) {
        d_print(parser, " ");
        d_move_forward(parser, start, list);
        parser->text.count--; /* the space after the last attribute */
    }
    size_t middle = parser->text.count;
    if (result)
        d_detour(parser, result, d_type);
    else
        d_type(parser);
    d_print(parser, keyword);
    d_move_forward(parser, start, middle);
}

static void enclosed_type(struct d_parser *parser, const char *constructor) {
    d_print(parser, constructor);
    d_print(parser, "(");
    d_type(parser);
    d_print(parser, ")");
}

/* `Element[index]`, whose index is mangled first. */
static void indexed_type(struct d_parser *parser, bool is_associative) {
    size_t start = parser->text.count;
    d_print(parser, "[");
    if (is_associative) {
        d_type(parser);
    } else {
        size_t digits = strspn(parser->at, "0123456789");
        d_print_bytes(parser, d_take(parser, digits), digits);
    }
    d_print(parser, "]");
    size_t middle = parser->text.count;
    d_type(parser);
    d_move_forward(parser, start, middle);
}

static void composite_type(struct d_parser *parser, char code) {
    switch (code) {
    case 'A':
        d_type(parser);
        d_print(parser, "[]");
        break;
    case 'G':
    case 'H':
        indexed_type(parser, code == 'H');
        break;
    case 'P':
        if (d_at_function(parser)) {
            function_type(parser, " function");
        } else {
            d_type(parser);
            d_print(parser, "*");
        }
        break;
    case 'D':
        function_type(parser, " delegate");
        break;
    case 'B':
        parameters(parser);
        break;
    case 'C':
    case 'E':
    case 'I':
    case 'S':
    case 'T':
        d_qualified_name(parser);
        break;
    default:
        d_fail(parser);
    }
}

void d_type(struct d_parser *parser) {
    if (!d_enter(parser))
        return;
    const char *text, *target;
    if ((parser->brief && (text = accept_word(parser, strings))) ||
        (text = accept_word(parser, basic_types)))
        d_print(parser, text);
    else if ((text = accept_word(parser, modifiers)))
        enclosed_type(parser, text);
    else if (d_accept(parser, "Nh"))
        enclosed_type(parser, "__vector");
    else if ((target = d_back_reference(parser, &parser->at)))
        d_detour(parser, target, d_type);
    else if (d_at_function(parser))
        function_type(parser, " function");
    else if ((text = d_take(parser, 1)))
        composite_type(parser, *text);
    d_leave(parser);
}
