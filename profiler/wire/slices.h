/* For any run of items, in the agent and in the command. */
#pragma once

#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* A binary search: how many of the indexes below `count` meet a condition that holds up to some
 * point, and never after it. The condition knows the index by the name that is given. */
// NOLINTBEGIN(bugprone-macro-parentheses): a name that is declared
#define COUNT_LEADING(index, count, ...)                                                           \
    ({                                                                                             \
        size_t search_low = 0;                                                                     \
        for (size_t search_high = (count); search_low < search_high;) {                            \
            const size_t index = search_low + (search_high - search_low) / 2;                      \
            if (__VA_ARGS__)                                                                       \
                search_low = index + 1;                                                            \
            else                                                                                   \
                search_high = index;                                                               \
        }                                                                                          \
        search_low;                                                                                \
    })
// NOLINTEND(bugprone-macro-parentheses)
