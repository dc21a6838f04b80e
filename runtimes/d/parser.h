/* The inside of the demangler: a recursive descent that prints as it reads. After a failure every
 * read finds the end of the symbol, so the descent unwinds by itself. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

enum d_dialect {
    D_CURRENT,
    D_BEFORE_2_077, /* no back references; a symbol as an argument comes after its length */
    D_BEFORE_2_066, /* and a function has its return type even where it is a scope */
    D_DIALECTS,
};

struct d_parser {
    const char *symbol, *at;
    enum d_dialect dialect;
    ARRAY(char) text;
    bool failed;
    unsigned depth, steps;
    const char *instance_end; /* of the innermost template instance, where its length was given */
    bool in_type_of_value;

    bool brief;           /* write a name, not a signature */
    unsigned shown_lists; /* how deeply template arguments nest before they become `...` */
    unsigned open_lists;
    unsigned muted; /* while not 0, nothing is printed and no back reference is followed */
};

/* parser.c */
void d_fail(struct d_parser *parser);
bool d_enter(struct d_parser *parser); /* false past a limit; otherwise, d_leave must follow */
void d_leave(struct d_parser *parser);
bool d_accept(struct d_parser *parser, const char *code);
void d_expect(struct d_parser *parser, const char *code);
uint64_t d_number(struct d_parser *parser);
const char *d_take(struct d_parser *parser, uint64_t length); /* NULL on failure */
void d_print(struct d_parser *parser, const char *text);
void d_print_bytes(struct d_parser *parser, const char *bytes, size_t length);

/* Moves the text from `middle` on in front of that from `start` to `middle`. */
void d_move_forward(struct d_parser *parser, size_t start, size_t middle);

/* What the back reference at `*at` points to, or NULL if there is none. Steps over it. */
const char *d_back_reference(const struct d_parser *parser, const char **at);

/* Runs a rule at another place, then goes on from where the parser was. */
void d_detour(struct d_parser *parser, const char *target, void (*rule)(struct d_parser *));

/* demangle.c */
void d_qualified_name(struct d_parser *parser);
void d_mangled_name(struct d_parser *parser);

/* types.c */
void d_type(struct d_parser *parser);

/* Whether what comes next is a function's type, perhaps after `M` and the modifiers of `this`. */
bool d_at_function(const struct d_parser *parser);

/* Reads a function's type up to its return type. Prints the attributes, then the parameters, and
 * returns where in the text those start. `*result` becomes the place of the return type if that is
 * behind a back reference, and otherwise NULL. */
size_t d_function_heading(struct d_parser *parser, const char **result);

/* values.c */
void d_typed_value(struct d_parser *parser);
