/* Reads the words that the wrappers keep in their frames. */
#pragma once

#include "agent/safe/walk.h"

/* As in struct agent_runtime. */
bool octave_step(struct walk *walk, enum walk_end *end);

/* The return addresses in the three wrappers. */
struct octave_returns {
    const void *call, *script, *statement;
};

extern struct octave_returns octave_returns;
