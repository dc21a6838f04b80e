/* For .S files: `function NAME` ... `end NAME` is a hidden function with an unwind entry. */

.macro function name
    .text
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* The agent must not make the program's stacks executable. */
.section .note.GNU-stack, "", @progbits
