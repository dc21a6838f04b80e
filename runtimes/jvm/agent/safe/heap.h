/* Reads objects in the Java heap. One may have moved meanwhile, and so hold anything. */
#pragma once

#include "runtimes/jvm/agent/safe/layout.h"

/* Each is 0 for the object 0, or if it can't be read. */
uint64_t jvm_heap_number(uintptr_t object, uintptr_t offset, size_t size);
uintptr_t jvm_heap_reference(uintptr_t object, uintptr_t offset);

/* The object in one of the JVM's own global handles. */
uintptr_t jvm_heap_resolve(uintptr_t handle);
