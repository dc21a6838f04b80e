/* Copies names and tables out of the JVM for the collector, while they are surely alive: when a
 * frame that uses them is on the stack. Each is sent once, and again if its address is reused. */
#pragma once

#include "agent/safe/walk.h"
#include "runtimes/jvm/agent/safe/code_cache.h"

/* False if there is no Method at that address. */
bool jvm_describe_method(struct walk *walk, uintptr_t method);

/* `in_prologue`: the compiled method has not begun its first bytecode. */
void jvm_describe_code(struct walk *walk, const struct jvm_blob *blob, uintptr_t address,
                       bool in_prologue);
