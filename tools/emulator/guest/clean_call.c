#include "guest/clean_call.h"

// Zeroes the registers, and calls the kernel on another stack.
int call_on_stack(const Environment *, const Dispatch *, const Workgroup *, Kernel, void *top);

// clang-format off
#define EACH(names, statement) ".irp r," names "\n" statement "\n.endr\n"
#define FROM_0_TO_15 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define FROM_0_TO_31 FROM_0_TO_15 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

#if defined(__x86_64__)
__asm__(
    ".globl kernel_returned\n"
    "call_on_stack:\n"
    EACH("rbx,rbp,r12,r13,r14,r15", "push %\\r")
    "mov %rsp, -16(%r8); lea -16(%r8), %rsp\n"
    EACH("rax,rbx,rbp,r8,r9,r10,r11,r12,r13,r14,r15", "xor %\\r, %\\r")
    EACH(FROM_0_TO_15, "pxor %xmm\\r, %xmm\\r")
    "call *%rcx\n"
    "kernel_returned: pop %rsp\n"
    EACH("r15,r14,r13,r12,rbp,rbx", "pop %\\r")
    "ret");
#elif defined(__aarch64__)
#define SAVED "x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,x30,d8,d9,d10,d11,d12,d13,d14,d15"
__asm__(
    ".globl kernel_returned\n"
    "call_on_stack: mov x5, sp\n"
    EACH(SAVED, "str \\r, [x4, #-16]!")
    "str x5, [x4, #-16]!\n mov sp, x4\n"
    EACH(FROM_0_TO_31, "movi v\\r\\().2d, #0\n .if \\r > 3 && \\r < 31\n mov x\\r, #0\n .endif")
    "blr x3\n"
    "kernel_returned: ldr x5, [sp]\n add x4, sp, #16 * 21\n mov sp, x5\n"
    EACH(SAVED, "ldr \\r, [x4, #-16]!")
    "ret");
#else
#include "guest/riscv/cpu.h"
#define SAVED "s0,s1,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11"
__asm__(
    "call_on_stack:\n"
    EACH("sp,ra," SAVED, "addi a4, a4, -16\n" STORE " \\r, 0(a4)")
    "mv sp, a4\n"
    EACH("a4,a5,a6,a7,t0,t1,t2,t3,t4,t5,t6," SAVED, "li \\r, 0")
    "jalr a3\n"
    "addi a4, sp, 16 * 14\n"
    EACH("sp,ra," SAVED, "addi a4, a4, -16\n" LOAD " \\r, 0(a4)")
    "ret");

static void zero_optional_registers(void) {
  if (has_floats) __asm__ volatile(WITH("f", EACH(FROM_0_TO_31, "fmv.w.x f\\r, zero")));
  if (vector_bytes)
    __asm__ volatile(WITH("zve32x", "vsetvli t0, zero, e8, m8, ta, ma\n"
                                    EACH("0,8,16,24", "vmv.v.i v\\r, 0")) : : : "t0");
}
#endif
// clang-format on

int call_cleanly(Kernel kernel, const Environment *environment, const Dispatch *dispatch,
                 const Workgroup *workgroup) {
  static _Alignas(PAGE_SIZE) uint8_t stack[8 << 20];
  zero_pages(stack, sizeof stack);
  zero_pages(workgroup->scratch, workgroup->scratch_size);
#ifdef __riscv
  zero_optional_registers();
#endif
  return call_on_stack(environment, dispatch, workgroup, kernel, stack + sizeof stack);
}
