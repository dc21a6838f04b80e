/* HotSpot packs its routines, such as array copies and ciphers, into a few large blobs, and keeps a
 * list of them for its own crash reports. */
#pragma once

#include "runtimes/jvm/agent/safe/layout.h"

struct jvm_stub {
    uintptr_t name; /* a string; 0 if there is no such stub */
    uintptr_t begin, end;
};

/* Looks for the list's head among the library's variables, since no table says where it is. */
void jvm_stubs_find_list(uintptr_t variables, size_t size);

struct jvm_stub jvm_stub_at(uintptr_t address);
struct jvm_stub jvm_stub_named(const char *name);
