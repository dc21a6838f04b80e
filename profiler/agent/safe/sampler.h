/* The handler of the sampling signal. */
#pragma once

#include "agent/safe/thread.h"

void sampler_on_signal(int number, siginfo_t *info, void *context);

/* Reports what the calling thread still has to say, and stops its clocks. Signals must be
 * blocked. */
void sampler_stop(struct thread *thread);
