/* Reads memory that the JVM may give back at any moment, such as the Java heap. Probing it first
 * would not do, so the kernel makes each copy. An object may have moved, and so hold anything. */
#pragma once

#include "runtimes/jvm/agent/safe/layout.h"

bool jvm_copy(void *into, uintptr_t address, size_t size);

/* Each is 0 for the object 0, or if it can't be read. */
uint64_t jvm_heap_number(uintptr_t object, uintptr_t offset, size_t size);
uintptr_t jvm_heap_reference(uintptr_t object, uintptr_t offset);

/* The object in one of the JVM's own global handles. */
uintptr_t jvm_heap_resolve(uintptr_t handle);
