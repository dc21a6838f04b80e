/* The command's one way to fail: a function returns NULL, or an error that its caller then owns.
 * A message names the cause and, where there is one, what to do next. */
#pragma once

/* When it runs a command, strata's own failures end as those of `env` do. */
enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct error;

struct error *error_new(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Appends ": " and the text of errno. */
struct error *error_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

const char *error_message(const struct error *error);
void error_free(struct error *error); /* NULL is fine */

/* Says the message and frees the error. */
void error_print(struct error *error);

/* Writes strata's own words to stderr, with "strata: " before each line. */
void error_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
