/* Any symbol gets a name, through D's demangler or the shortening of C++'s. */
#include "tests/fuzz/fuzz.h"

#include "base/memory.h"
#include "runtimes/d/demangle.h"
#include "symbols/cxx_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    CLEANUP(cleanup_free) char *symbol = memory_copy(bytes, size);
    CLEANUP(names_free) struct function_name name = {0};
    INSIST(d_demangle(symbol, &name) == (name.name != NULL));
    free(cxx_names_short(symbol));
    free(cxx_names_plain(symbol));
    return 0;
}
