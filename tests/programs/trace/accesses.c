/* Each function makes accesses of one kind to `area`. The argument names the one to call. */
#include <stdint.h>
#include <string.h>

_Alignas(64) uint8_t area[512];
const int32_t indexes[16] = {40, 2, -3, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
const int32_t signs[8] = {-1, 0, -1, -1, 0, 0, 0, -1};

#define KIND(name, code)                                                                           \
    __attribute__((noinline)) void do_##name(void) {                                               \
        __asm__ volatile("lea area(%%rip), %%rdi;" code                                            \
                         :                                                                         \
                         :                                                                         \
                         : "rax", "rcx", "rdx", "rsi", "rdi", "xmm0", "xmm1", "xmm2", "memory");   \
    }

KIND(copy, "lea 128(%%rdi), %%rsi; mov $5, %%ecx; rep movsl; rep movsl")
KIND(backwards, "add $64, %%rdi; mov $3, %%ecx; std; rep stosq; cld")
KIND(search, "movb $7, 9(%%rdi); mov $7, %%al; mov $99, %%ecx; repne scasb")
KIND(compare, "movb $1, 204(%%rdi); lea 200(%%rdi), %%rsi; mov $99, %%ecx; repe cmpsb")
KIND(stack, "xchg %%rdi, %%rsp; add $64, %%rsp; push 8(%%rsp); pop 16(%%rsp); pushw $1; "
            "mov %%rdi, %%rsp")
KIND(modify, "incw 2(%%rdi); lea 8(%%rdi), %%rax; prefetcht0 (%%rdi); nopl (%%rdi)")
KIND(bit, "mov $200, %%eax; bts %%eax, (%%rdi)")
KIND(vector, "vmovdqu 3(%%rdi), %%ymm0; vmovdqu %%xmm0, 100(%%rdi); vzeroupper")
KIND(masked, "vmovdqu signs(%%rip), %%ymm1; vpmaskmovd %%ymm0, %%ymm1, (%%rdi); vzeroupper")
KIND(gather, "vmovdqu signs(%%rip), %%ymm1; vmovdqu indexes(%%rip), %%ymm2;"
             "vpgatherdd %%ymm1, 64(%%rdi,%%ymm2,4), %%ymm0; vzeroupper")
KIND(masked512, "mov $0xf00000000000000e, %%rax; kmovq %%rax, %%k1;"
                "vmovdqu8 64(%%rdi), %%zmm17%{%%k1%}; vmovdqu64 %%zmm17, (%%rdi)%{%%k1%}")
KIND(masked256, "mov $0x7000000180000006, %%rax; kmovq %%rax, %%k7;"
                "vmovdqu8 %%ymm16, 32(%%rdi)%{%%k7%}")
KIND(scatter512, "mov $0x8002, %%eax; kmovw %%eax, %%k2; vmovdqu32 indexes(%%rip), %%zmm20;"
                 "vpscatterdd %%zmm0, (%%rdi,%%zmm20,8)%{%%k2%}")
KIND(compress512, "mov $0x0111, %%eax; kmovw %%eax, %%k3; vpcompressd %%zmm0, 4(%%rdi)%{%%k3%};"
                  "vaddps 32(%%rdi)%{1to16%}, %%zmm16, %%zmm16%{%%k3%}")
KIND(prefixed, "push %%rbp; lea 16(%%rdi), %%rbp; .byte 0x48, 0xdf, 0x6d, 0xf0; fstp %%st(0);"
               "pop %%rbp")

int main(int count, char **arguments) {
#define ROW(name)                                                                                  \
    { #name, do_##name }
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {ROW(copy),      ROW(backwards), ROW(search),     ROW(compare),     ROW(stack),
                 ROW(modify),    ROW(bit),       ROW(vector),     ROW(masked),      ROW(gather),
                 ROW(masked512), ROW(masked256), ROW(scatter512), ROW(compress512), ROW(prefixed)};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (count > 1 && strcmp(arguments[1], kinds[i].name) == 0)
            kinds[i].run();
    return 0;
}
