/* Which memory an instruction reads and writes. */
#pragma once

#include "agent/trace/decode_x86_64.h"

#include <Zydis/Zydis.h>

/* The number of the general register that holds this one, or NONE. */
int accesses_general_register(ZydisRegister reg);

/* Fills in the step's accesses, operands and capture. */
void accesses_describe(const ZydisDecodedInstruction *instruction,
                       const ZydisDecodedOperand *operands, struct step *step);
