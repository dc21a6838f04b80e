#include "runtimes/d/parser.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

/* Back references can double the text with every few bytes of a symbol, or form a cycle. */
enum { LONGEST_TEXT = 1 << 15, MOST_STEPS = 1 << 18, DEEPEST_RULE = 400 };

void d_fail(struct d_parser *parser) {
    parser->failed = true;
    parser->at = "";
}

bool d_enter(struct d_parser *parser) {
    if (parser->depth == DEEPEST_RULE || ++parser->steps > MOST_STEPS)
        d_fail(parser);
    parser->depth += !parser->failed;
    return !parser->failed;
}

void d_leave(struct d_parser *parser) {
    parser->depth--;
}

bool d_accept(struct d_parser *parser, const char *code) {
    if (*parser->at != *code || strncmp(parser->at, code, strlen(code)) != 0)
        return false;
    parser->at += strlen(code);
    return true;
}

void d_expect(struct d_parser *parser, const char *code) {
    if (!d_accept(parser, code))
        d_fail(parser);
}

uint64_t d_number(struct d_parser *parser) {
    if (!isdigit((unsigned char)*parser->at))
        d_fail(parser);
    uint64_t number = 0;
    while (isdigit((unsigned char)*parser->at))
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *parser->at++ - '0', &number))
            d_fail(parser);
    return number;
}

const char *d_take(struct d_parser *parser, uint64_t length) {
    const char *bytes = parser->at;
    if (parser->failed || length > LONGEST_TEXT || strnlen(bytes, length) < length) {
        d_fail(parser);
        return NULL;
    }
    parser->at += length;
    return bytes;
}

void d_print_bytes(struct d_parser *parser, const char *bytes, size_t length) {
    if (parser->muted || parser->failed)
        return;
    if (parser->text.count + length > LONGEST_TEXT) {
        d_fail(parser);
        return;
    }
    array_reserve(&parser->text, length);
    memcpy(parser->text.items + parser->text.count, bytes, length);
    parser->text.count += length;
}

void d_print(struct d_parser *parser, const char *text) {
    d_print_bytes(parser, text, strlen(text));
}

void d_move_forward(struct d_parser *parser, size_t start, size_t middle) {
    size_t length = parser->text.count - middle;
    if (!length || start == middle)
        return;
    char *text = parser->text.items;
    CLEANUP(cleanup_free) char *moved = memory_copy(text + middle, length);
    memmove(text + start + length, text + start, middle - start);
    memcpy(text + start, moved, length);
}

const char *d_back_reference(const struct d_parser *parser, const char **at) {
    const char *mark = *at, *digit = mark + 1;
    if (*mark != 'Q')
        return NULL;
    size_t distance = 0, farthest = mark - parser->symbol;
    while (*digit >= 'A' && *digit <= 'Z' && distance <= farthest)
        distance = distance * 26 + (*digit++ - 'A');
    if (*digit < 'a' || *digit > 'z')
        return NULL;
    distance = distance * 26 + (*digit - 'a');
    if (distance == 0 || distance > farthest)
        return NULL;
    *at = digit + 1;
    return mark - distance;
}

void d_detour(struct d_parser *parser, const char *target, void (*rule)(struct d_parser *)) {
    const char *resume = parser->at;
    if (parser->muted || parser->failed)
        return;
    parser->at = target;
    rule(parser);
    if (!parser->failed)
        parser->at = resume;
}
