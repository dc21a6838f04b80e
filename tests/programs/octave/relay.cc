// relay (NAME): works for a while, then calls the function NAME.
#include "../spend.h"

#include <octave/oct.h>
#include <octave/parse.h>

DISTINCT static void work_in_plugin() {
    spend(0.15);
}

DEFUN_DLD(relay, arguments, , "relay (NAME)") {
    work_in_plugin();
    octave::feval(arguments(0).string_value());
    return octave_value_list();
}
