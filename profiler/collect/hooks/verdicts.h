/* Tells the user what came of each pattern: that it matched nothing, or that some of the calls that
 * it names could not be seen. */
#pragma once

#include "collect/hooks/planner.h"
#include "collect/objects.h"

/* Starts zeroed, but for the first two. */
struct verdicts {
    struct writer *writer;
    struct shared_ring *shared;
    ARRAY(struct code_object *) objects;
    ARRAY(struct name_list) refused; /* one list for each reason */
    struct table inlined;            /* the names of the wanted functions that were */
    struct table other_names;        /* of functions that are in no object */
};

/* For each new object. Takes the report, which may be NULL. */
void verdicts_see_object(struct verdicts *verdicts, struct code_object *object,
                         struct plan_report *report);

/* For each function in the recording, and for each RECORD_NAME. */
void verdicts_see_function(struct verdicts *verdicts, const struct function *function);
void verdicts_see_name(struct verdicts *verdicts, const char *name);

/* Writes the notes and frees everything, while the objects are still open. */
void verdicts_close(struct verdicts *verdicts);
