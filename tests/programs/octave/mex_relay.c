/* mex_relay (NAME): works for a while, then calls the function NAME. */
#include "../spend.h"

#include <mex.h>

DISTINCT static void work_in_mex(void) {
    spend(0.15);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void mexFunction(int result_count, mxArray *results[], int argument_count,
                 const mxArray *arguments[]) {
    (void)result_count, (void)results, (void)argument_count;
    work_in_mex();
    mexCallMATLAB(0, NULL, 0, NULL, mxArrayToString(arguments[0]));
    STAY_ON_STACK();
}
