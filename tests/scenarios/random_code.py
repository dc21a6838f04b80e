"""Writes a random x86-64 function, `region`, whose result depends on all that a translator must
keep: every register, the flags from block to block, the red zone, and relative addresses."""

import random

REGISTERS = ["rax", "rcx", "rdx", "rbx", "rbp", "rsi", "rdi"] + [f"r{n}" for n in range(8, 16)]
SAVED = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
DATA_BYTES = 1024
FUNCTIONS = 4


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = 0

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def registers(self, count):
        return self.random.sample(REGISTERS, count)

    def word(self):
        return f"data+{self.random.randrange(DATA_BYTES - 128)}(%rip)"

    def plain(self):
        a, b, c = self.registers(3)
        operation = self.random.choice(["add", "sub", "adc", "sbb", "cmp"])
        condition = self.random.choice(CONDITIONS)
        red_zone = f"-{8 * self.random.randint(1, 16)}(%rsp)"
        return self.random.choice([
            f"{operation} %{a}, %{b}",
            f"{operation} {self.word()}, %{a}",
            f"{operation} %{a}, {self.word()}",
            f"{operation}q ${self.random.randrange(-999, 999)}, {self.word()}",
            f"cmov{condition} %{a}, %{b}",
            f"set{condition} {self.word()}",
            f"lea 7(%{a},%{b},4), %{c}",
            f"inc %{a}",
            f"xchg %{a}, {self.word()}",
            f"lock cmpxchg %{a}, {self.word()}",
            f"mov %{a}, {red_zone}; jmp 1f; 1: adc {red_zone}, %{b}",
            f"push {self.word()}; pop {self.word()}",
            f"pushf; pop %{a}; and $0x8d5, %{a}; add %{a}, {self.word()}",
            f"movzbl {self.word()}, %eax; lea data(%rip), %rdx; mov %{b}, (%rdx,%rax,2)",
            f"movups {self.word()}, %xmm9; paddq %xmm9, %xmm9; movups %xmm9, {self.word()}",
            f"lea {self.word()}, %rsi; lea {self.word()}, %rdi; "
            f"mov ${self.random.randrange(12)}, %ecx; rep movsq",
            f"lea 64+{self.word()}, %rdi; mov $5, %ecx; std; rep stosw; cld",
            f"mov $39, %eax; syscall; mov %rcx, {self.word()}; mov $0, %eax; mov $0, %r11d",
        ])

    def statement(self, function, depth):
        a, = self.registers(1)
        first, second, end = self.label(), self.label(), self.label()
        callee = f"f{self.random.randint(min(function, FUNCTIONS) + 1, FUNCTIONS + 1)}"
        condition = self.random.choice(CONDITIONS)
        kind = self.random.randrange(22) if depth < 3 else -1
        if kind in (0, 1, 2):
            return f"j{condition} {end}\n{self.body(function, depth + 1)}\n{end}:"
        if kind == 3:
            return (f"push $3\n{first}: {self.body(function, depth + 1)}\n"
                    f"decq (%rsp); jnz {first}; lea 8(%rsp), %rsp")
        if kind == 4:
            return f"mov $4, %ecx; {first}: adc %rcx, %rdx; loop {first}; jrcxz {end}; ud2; {end}:"
        if kind == 5:
            return (f"mov $0, %eax; set{condition} %al; jmp *{end}t(,%rax,8)\n"
                    f".pushsection .rodata; {end}t: .quad {first}, {second}; .popsection\n"
                    f"{first}: {self.body(function, depth + 1)}\njmp {end}\n"
                    f"{second}: {self.plain()}\n{end}:")
        if kind in (6, 7) and function <= FUNCTIONS:
            return self.random.choice([
                f"call {callee}",
                f"lea {callee}(%rip), %{a}; call *%{a}",
                f"call *{callee}_pointer(%rip)",
                f"push ${callee}; call *(%rsp); lea 8(%rsp), %rsp",
                f"push %{a}; call releasing",
                f"call {end}; {end}: pop %{a}",
            ])
        return self.plain()

    def body(self, function, depth):
        return "\n".join(self.statement(function, depth) for _ in range(self.random.randint(2, 7)))


def function(name, text):
    return f".globl {name}; .type {name}, @function\n{name}:\n{text}\n.size {name}, . - {name}\n"


def random_code(seed):
    writer = Writer(seed)
    start = [f"push %{name}" for name in SAVED] + ["cmp %eax, %eax"]
    start += [f"mov data+{8 * i}(%rip), %{name}" for i, name in enumerate(REGISTERS)]
    end = [f"adc %{name}, data+{8 * i}(%rip)" for i, name in enumerate(REGISTERS)]
    end += [f"pop %{name}" for name in reversed(SAVED)] + ["ret"]
    text = function("region", "\n".join(start + [writer.body(0, 0) for _ in range(25)] + end))
    text += function("releasing", "adc 8(%rsp), %rbx; ret $8")
    for number in range(1, FUNCTIONS + 2):
        text += function(f"f{number}", writer.body(number, 1) + "\nret")
        text += f".pushsection .rodata; f{number}_pointer: .quad f{number}; .popsection\n"
    words = ", ".join(str(writer.random.getrandbits(64)) for _ in range(DATA_BYTES // 8))
    return (f"{text}.data; .globl data; .type data, @object; .size data, {DATA_BYTES}\n"
            f"data: .quad {words}\n.section .note.GNU-stack, \"\", @progbits\n")
