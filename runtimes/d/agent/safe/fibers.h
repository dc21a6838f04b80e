/* Finds the code that resumed a fiber. It needs no symbol of druntime's and no offset of a field,
 * so it serves static and stripped programs of any version: it recognises the Fiber by its
 * contents. */
#pragma once

#include "agent/safe/walk.h"

/* As in struct agent_runtime. */
bool d_leave_fiber(struct walk *walk, const struct position *start);
