/* Names: identifiers, template instances, and the scopes that they are strung into. */
#include "runtimes/d/demangle.h"

#include "base/memory.h"
#include "runtimes/d/parser.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { COMFORTABLE_LENGTH = 90, DEEPEST_SHOWN = 3 };

struct identifier {
    const char *text;
    size_t length;
};

static bool is(struct identifier identifier, const char *text, size_t length) {
    return identifier.length == length && memcmp(identifier.text, text, length) == 0;
}

static bool is_template(const char *at) {
    return strncmp(at, "__T", 3) == 0 || strncmp(at, "__U", 3) == 0;
}

static bool at_symbol_name(const struct d_parser *parser) {
    const char *at = parser->at, *target = d_back_reference(parser, &at);
    return isdigit((unsigned char)*(target ? target : at)) || is_template(parser->at);
}

static struct identifier read_identifier(struct d_parser *parser) {
    const char *target = d_back_reference(parser, &parser->at), *resume = parser->at;
    if (target)
        parser->at = target;
    size_t length = d_accept(parser, "0") ? 0 : d_number(parser);
    const char *text = d_take(parser, length);
    if (!text)
        return (struct identifier){"", 0};
    if (target)
        parser->at = resume;
    return (struct identifier){text, length};
}

static void print_identifier(struct d_parser *parser, struct identifier identifier) {
    static const char *const written[][2] = {
        {"__ctor", "this"}, {"__dtor", "~this"}, {"__postblit", "this(this)"}};
    for (size_t i = 0; parser->brief && i < LENGTH(written); i++)
        if (is(identifier, written[i][0], strlen(written[i][0])))
            identifier = (struct identifier){written[i][1], strlen(written[i][1])};
    if (identifier.length)
        d_print_bytes(parser, identifier.text, identifier.length);
    else
        d_print(parser, "__anonymous");
}

/* Whose name is being read: the symbol's own, that of one that it mentions, or a type's. */
enum role { SUBJECT, MENTIONED, TYPE };

static size_t qualified_name(struct d_parser *parser, enum role role, const char **result);

static void symbol_argument(struct d_parser *parser) {
    const char *result;
    if (strncmp(parser->at, "_D", 2) == 0)
        d_mangled_name(parser);
    else
        qualified_name(parser, MENTIONED, &result);
}

/* A parser that can read ahead without a trace. Its steps count against the original's limit. */
static struct d_parser scout(const struct d_parser *parser, const char *at) {
    return (struct d_parser){parser->symbol,         at,
                             parser->dialect,        .depth = parser->depth,
                             .steps = parser->steps, .muted = 1};
}

/* The digits of its length run into those of its first name, so each split is tried. A symbol with
 * C linkage is only a name. */
static void measured_symbol_argument(struct d_parser *parser) {
    const char *at = parser->at + strspn(parser->at, "0123456789");
    for (size_t length = strtoul(parser->at, NULL, 10); length; length /= 10, at--) {
        if (strnlen(at, length) < length)
            continue;
        CLEANUP(cleanup_free) char *part = memory_copy(at, length);
        struct d_parser ahead = scout(parser, part);
        ahead.symbol = part;
        symbol_argument(&ahead);
        parser->steps = ahead.steps;
        if (ahead.failed || *ahead.at)
            continue;
        const char *whole = parser->symbol;
        parser->symbol = part;
        d_detour(parser, part, symbol_argument);
        parser->symbol = whole;
        parser->at = parser->failed ? "" : at + length;
        return;
    }
    print_identifier(parser, read_identifier(parser));
}

static void template_argument(struct d_parser *parser) {
    d_accept(parser, "H");
    if (d_accept(parser, "T")) {
        d_type(parser);
    } else if (d_accept(parser, "V")) {
        d_typed_value(parser);
    } else if (d_accept(parser, "X")) {
        print_identifier(parser, read_identifier(parser));
    } else {
        d_expect(parser, "S");
        (parser->dialect == D_CURRENT ? symbol_argument : measured_symbol_argument)(parser);
    }
}

static void template_arguments(struct d_parser *parser) {
    if (parser->brief && d_accept(parser, "Z"))
        return;
    bool elided = parser->open_lists++ >= parser->shown_lists;
    d_print(parser, elided ? "!(..." : "!(");
    parser->muted += elided;
    for (bool first = true; !parser->failed && !d_accept(parser, "Z"); first = false) {
        d_print(parser, first ? "" : ", ");
        template_argument(parser);
    }
    parser->muted -= elided;
    parser->open_lists--;
    d_print(parser, ")");
}

/* `__S1` only tells apart the locals of one function that have the same name. */
static bool is_numbered_scope(struct identifier identifier) {
    return identifier.length > 3 && strncmp(identifier.text, "__S", 3) == 0 &&
           strspn(identifier.text + 3, "0123456789") >= identifier.length - 3;
}

struct path {
    size_t start;               /* in the text */
    struct identifier template; /* the last part, if that was a template's instance */
};

static void symbol_name(struct d_parser *parser, struct path *path) {
    const char *outer_end = parser->instance_end;
    size_t digits = strspn(parser->at, "0123456789");
    if (digits && is_template(parser->at + digits)) { /* an instance once came after its length */
        if (parser->dialect == D_CURRENT)
            d_fail(parser);
        size_t length = d_number(parser);
        parser->instance_end = parser->at + strnlen(parser->at, length);
    }
    bool is_instance = is_template(parser->at);
    if (is_instance)
        d_take(parser, strlen("__T"));
    struct identifier identifier = read_identifier(parser);

    /* `T f(T)()` is short for a template `f` that holds a function `f`. */
    bool is_eponymous = !is_instance && path->template.text &&
                        is(identifier, path->template.text, path->template.length);
    path->template = is_instance ? identifier : (struct identifier){0};
    if (parser->brief && (is_eponymous || is_numbered_scope(identifier)))
        return;
    if (parser->brief && parser->open_lists) /* an argument is written without its scopes */
        parser->text.count = path->start;
    d_print(parser, parser->text.count > path->start ? "." : "");
    print_identifier(parser, identifier);
    if (is_instance)
        template_arguments(parser);
    parser->instance_end = outer_end;
}

/* Steps over a return type if more of the name follows it. */
static bool skip_scope_result(struct d_parser *parser) {
    if (parser->dialect != D_BEFORE_2_066)
        return false;
    struct d_parser ahead = scout(parser, parser->at);
    d_type(&ahead);
    parser->steps = ahead.steps;
    bool is_scope = !ahead.failed && at_symbol_name(&ahead);
    if (is_scope)
        parser->at = ahead.at;
    return is_scope;
}

/* Where a return type has a name, nothing marks its end. But no type's name ends in a function. */
static bool at_last_function(struct d_parser *parser) {
    struct d_parser ahead = scout(parser, parser->at);
    const char *result;
    symbol_name(&ahead, &(struct path){0});
    bool is_function = d_at_function(&ahead);
    if (is_function)
        d_function_heading(&ahead, &result);
    bool is_last =
        is_function && !ahead.failed && !at_symbol_name(&ahead) && !skip_scope_result(&ahead);
    parser->steps = ahead.steps;
    return is_last;
}

static bool starts_value_or_part(const char *text) {
    return isdigit((unsigned char)text[*text == 'N' || *text == 'i']) || *text == 'F' ||
           *text == 'M';
}

/* A symbol with its two lengths, or a type with a name. */
static bool looks_like_argument(const char *text) {
    return (*text == 'S' && strspn(text + 1, "0123456789") > 2) ||
           (*text == 'T' && text[1] && strchr("SCE", text[1]) && isdigit((unsigned char)text[2]));
}

/* An enum's value once came straight after its name, where it looks like the length of one more
 * part. A true part ends inside the template's arguments, has a value or a part after it, and does
 * not look like the next argument. */
static bool at_enum_value(const struct d_parser *parser) {
    char *text;
    size_t length = strtoul(parser->at, &text, 10);
    return parser->in_type_of_value && parser->instance_end > text && strchr("TVSZ", *text) &&
           (length >= (size_t)(parser->instance_end - text) || !length ||
            !starts_value_or_part(text + length) || looks_like_argument(text));
}

static bool at_lambda(const struct d_parser *parser) {
    const char *text = parser->at + strspn(parser->at, "0123456789");
    if (is_template(text))
        text += strlen("__T") + strspn(text + strlen("__T"), "0123456789");
    return strncmp(text, "__lambda", strlen("__lambda")) == 0;
}

/* A type that its own function returns is named twice in a row: as that, and as a scope. */
static bool at_repetition(const struct d_parser *parser, const char *last_part) {
    size_t length = (size_t)(parser->at - last_part);
    return last_part[-1] == 'Z' && strncmp(parser->at, last_part, length) == 0;
}

static bool type_name_goes_on(struct d_parser *parser, const char *last_part) {
    return parser->dialect != D_BEFORE_2_066 ||
           !(at_enum_value(parser) || at_lambda(parser) || at_repetition(parser, last_part) ||
             at_last_function(parser));
}

/* Reads the heading after a function's name. If its attributes are to be kept, they go in front of
 * the whole name, and their length is returned. */
static size_t heading(struct d_parser *parser, size_t name, bool is_subject, const char **result) {
    size_t start = parser->text.count;
    parser->muted += parser->brief;
    size_t list = d_function_heading(parser, result), length = list - start;
    parser->muted -= parser->brief;
    skip_scope_result(parser);

    d_move_forward(parser, start, list);
    size_t attributes = parser->text.count - length;
    if (is_subject && !at_symbol_name(parser)) {
        d_move_forward(parser, name, attributes);
        return length;
    }
    parser->text.count = attributes;
    return 0;
}

/* Returns where in the text a type would go. `*result` is as for d_function_heading. */
static size_t qualified_name(struct d_parser *parser, enum role role, const char **result) {
    struct path path = {.start = parser->text.count};
    size_t attributes_length = 0;
    *result = NULL;
    if (!d_enter(parser))
        return path.start;
    const char *last_part;
    do {
        last_part = parser->at;
        symbol_name(parser, &path);
        if (d_at_function(parser))
            attributes_length = heading(parser, path.start, role == SUBJECT, result);
    } while (at_symbol_name(parser) && (role != TYPE || type_name_goes_on(parser, last_part)));
    d_leave(parser);
    return path.start + attributes_length;
}

void d_qualified_name(struct d_parser *parser) {
    const char *result;
    qualified_name(parser, TYPE, &result);
}

/* pragma(mangle) can leave the type out. That is believed only when no dialect finds one. */
static bool lacks_type(const struct d_parser *parser) {
    return !*parser->at && !parser->failed && parser->dialect == D_DIALECTS - 1 &&
           memchr(parser->text.items, '.', parser->text.count);
}

/* The subject is the symbol itself, and not one that it mentions. Only it shows its type. */
static void declaration(struct d_parser *parser, bool is_subject) {
    const char *result;
    size_t place = qualified_name(parser, is_subject ? SUBJECT : MENTIONED, &result),
           middle = parser->text.count;
    if (!result && (d_accept(parser, "Z") || (is_subject && lacks_type(parser))))
        return;
    bool hidden = parser->brief || !is_subject;
    parser->muted += hidden;
    if (result)
        d_detour(parser, result, d_type);
    else
        d_type(parser);
    d_print(parser, " ");
    parser->muted -= hidden;
    d_move_forward(parser, place, middle);
}

void d_mangled_name(struct d_parser *parser) {
    d_expect(parser, "_D");
    declaration(parser, false);
}

/* An interface's thunk adjusts `this` and jumps on, so it counts as its method. The specification
 * leaves their names to the compilers. */
static void skip_prefix(struct d_parser *parser) {
    if (d_accept(parser, "_DThn")) { /* LDC */
        d_number(parser);
        d_expect(parser, "_");
        return;
    }
    if (d_accept(parser, "_DTi")) /* GDC */
        d_number(parser);
    d_expect(parser, "_D");
}

static char *render(const char *symbol, enum d_dialect dialect, bool brief, unsigned shown_lists) {
    struct d_parser parser = {symbol, symbol, dialect, .brief = brief, .shown_lists = shown_lists};
    skip_prefix(&parser);
    declaration(&parser, true);
    bool whole = !parser.failed && !*parser.at;
    char *text = whole ? memory_copy(parser.text.items, parser.text.count) : NULL;
    array_free(&parser.text);
    return text;
}

static bool demangle_as(const char *symbol, enum d_dialect dialect, struct function_name *name) {
    char *brief = render(symbol, dialect, true, DEEPEST_SHOWN);
    for (unsigned shown = DEEPEST_SHOWN;
         shown-- && (!brief || strlen(brief) > COMFORTABLE_LENGTH);) {
        free(brief);
        brief = render(symbol, dialect, true, shown);
    }
    if (!brief)
        return false;
    char *signature = render(symbol, dialect, false, UINT_MAX);
    *name = (struct function_name){brief, signature ? signature : memory_string(symbol)};
    return true;
}

bool d_demangle(const char *symbol, struct function_name *name) {
    if (strcmp(symbol, "_Dmain") == 0) {
        *name = (struct function_name){memory_string("D main"), NULL};
        return true;
    }
    for (enum d_dialect dialect = 0; dialect < D_DIALECTS && strncmp(symbol, "_D", 2) == 0;
         dialect++)
        if (demangle_as(symbol, dialect, name))
            return true;
    return false;
}
