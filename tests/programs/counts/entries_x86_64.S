/* Functions whose first bytes make a hook hard. Each takes a number and returns one. */
.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name, alignment=4
    .cfi_endproc
    .size \name, . - \name
    .p2align \alignment
.endm

    .text
    .p2align 4
function entry_padded
    mov %edi, %eax
    ret
end entry_padded

function entry_marked
    endbr64
    mov %edi, %eax
    ret
end entry_marked

function entry_looped
    dec %rdi
    .fill 20, 1, 0x90
    jns entry_looped
    mov $42, %eax
    ret
end entry_looped

function entry_tight_loop
    xor %eax, %eax
1:  add %edi, %eax
    dec %edi
    jg 1b
    ret
end entry_tight_loop

function entry_loop_with_call
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov %edi, %ebx
1:  mov %ebx, %edi
    call entry_padded
    add $1, %eax
    dec %ebx
    jg 1b
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
end entry_loop_with_call

function entry_far_loop
    xor %eax, %eax
1:  add %edi, %eax
    .fill 200, 1, 0x90
    dec %edi
    jg 1b
    ret
end entry_far_loop

function entry_branch
    test %edi, %edi
    jz 1f
    lea 5(%rdi), %eax
    ret
1:  mov $-1, %eax
    ret
end entry_branch

function entry_relative
    imul seven(%rip), %edi
    mov %edi, %eax
    ret
end entry_relative

function entry_call
    push %rax
    .cfi_adjust_cfa_offset 8
    call entry_return_address
    pop %rcx
    .cfi_adjust_cfa_offset -8
    lea entry_call(%rip), %rcx
    sub %rcx, %rax
    ret
end entry_call

function entry_return_address
    mov (%rsp), %rax
    ret
end entry_return_address

/* Its neighbour enters it two bytes in, as mempcpy does memmove. That is no call. */
function entry_shared
    xor %eax, %eax
.Lshared:
    lea (%rax, %rdi, 2), %eax
    ret
end entry_shared

function entry_sharer
    mov $100, %eax
    jmp .Lshared
end entry_sharer

function entry_without_room
    ret
end entry_without_room, 0

function entry_cramped
    mov %edi, %eax
    ret
end entry_cramped, 0

function entry_in_table
    xor %eax, %eax
.Lagain:
    inc %eax
    lea table(%rip), %rcx
    xor %edx, %edx
    cmp %edi, %eax
    setge %dl
    movslq (%rcx, %rdx, 4), %rdx
    add %rdx, %rcx
    jmp *%rcx
.Ldone:
    ret
end entry_in_table

function entry_early_call
    push %rax
    .cfi_adjust_cfa_offset 8
    nop
    call *%rsi
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
end entry_early_call

/* It has room for others' springboards. */
function bystander
    .rept 12
    add $1000, %eax
    .endr
    ret
end bystander

    .section .rodata
seven: .long 7
table: .long .Lagain - table, .Ldone - table

    .section .note.GNU-stack, "", @progbits
