#include "base/spelling.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { TYPO_LENGTH_LIMIT = 127 };

/* A stretch of a name. */
struct span {
    const char *start;
    size_t length;
};

/* Drops the last template arguments: descend<long> and spin!(int, 500) become descend and spin. */
static struct span without_arguments(const char *name) {
    size_t whole = strlen(name), length = whole;
    for (int depth = 0; length > 0;) {
        char last = name[--length];
        depth += (last == '>' || last == ')') - (last == '<' || last == '(');
        if (depth <= 0)
            break;
    }
    if (length == 0 || length + 1 == whole)
        return (struct span){name, whole};
    return (struct span){name, length - (name[length - 1] == '!')};
}

static bool ends_scope(char character) {
    return character == ':' || character == '.' || character == '>' || character == '/';
}

static struct span without_scopes(struct span name) {
    size_t start = name.length;
    while (start > 0 && !ends_scope(name.start[start - 1]))
        start--;
    return (struct span){name.start + start, name.length - start};
}

static bool has_tail(struct span name, const char *tail) {
    size_t length = strlen(tail);
    if (length > name.length)
        return false;
    const char *start = name.start + name.length - length;
    return memcmp(start, tail, length) == 0 && (start == name.start || ends_scope(start[-1]));
}

bool spelling_is_short_form(const char *typed, const char *name) {
    return has_tail((struct span){name, strlen(name)}, typed) ||
           has_tail(without_arguments(name), typed);
}

static size_t typo_distance(const char *typo, struct span word) {
    size_t length = strlen(typo), allowed = length < 6 ? 1 : length < 12 ? 2 : 3;
    if (length > TYPO_LENGTH_LIMIT || length > word.length + allowed ||
        word.length > length + allowed)
        return SIZE_MAX;
    size_t rows[3][TYPO_LENGTH_LIMIT + 1];
    for (size_t i = 0; i <= word.length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            const char *ours = &word.start[i - 1], *theirs = &typo[j - 1];
            size_t best = above[j - 1] + (tolower((uint8_t)*ours) != tolower((uint8_t)*theirs));
            best = above[j] + 1 < best ? above[j] + 1 : best;
            best = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            bool swapped = i > 1 && j > 1 && ours[0] == theirs[-1] && ours[-1] == theirs[0];
            row[j] = swapped && two_above[j - 2] + 1 < best ? two_above[j - 2] + 1 : best;
        }
    }
    size_t distance = rows[word.length % 3][length];
    return distance <= allowed ? distance : SIZE_MAX;
}

size_t spelling_distance(const char *typed, const char *name) {
    struct span stem = without_arguments(name);
    const struct span forms[] = {{name, strlen(name)}, stem, without_scopes(stem)};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < LENGTH(forms); i++) {
        size_t distance = typo_distance(typed, forms[i]);
        least = distance < least ? distance : least;
    }
    return least;
}

const char *spelling_nearest(const char *typo, const char *const *words, size_t count) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = spelling_distance(typo, words[i]);
        if (distance < least) {
            least = distance;
            nearest = words[i];
        }
    }
    return nearest;
}
