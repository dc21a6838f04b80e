/* The registry of runtimes in the agent. */
#include "agent/runtime.h"

extern const struct agent_runtime jvm_agent, octave_agent;

const struct agent_runtime *const agent_runtimes[] = {&jvm_agent, &octave_agent, NULL};
