/* Learns how the running JVM keeps the frames of virtual threads. */
#pragma once

#include "runtimes/jvm/agent/jni.h"

#include <stdbool.h>

/* To be called while the class Continuation is being initialised, with the list of stubs known.
 * Returns whether parked frames can be read. */
bool virtual_threads_learn(jni_env *env, void *continuation_class);
