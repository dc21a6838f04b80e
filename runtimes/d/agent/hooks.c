/* D's frames are native ones. Only the way from a fiber to the code that resumed it is D's own. */
#include "agent/runtime.h"
#include "runtimes/d/agent/safe/fibers.h"

const struct agent_runtime d_agent = {.leave_fiber = d_leave_fiber};
