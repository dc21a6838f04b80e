/* Tells the collector, and the runtimes, of every ELF object that comes and goes. */
#pragma once

/* Reports all that are loaded, and from now on each change, before the new code runs. */
void loads_start(void);
