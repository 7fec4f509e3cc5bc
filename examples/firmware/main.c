// All that a Cortex-M4 needs to start, and to print through a debugger or QEMU.
#include <stdint.h>

#include "recognize.h"

enum { WRITE_TEXT = 0x04, EXIT = 0x18, FINISHED = 0x20026 };

// From link.ld.
extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_end[];

static void semihost(int operation, const void *argument) {
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void reset(void) {
  *(volatile uint32_t *)0xE000ED88 |= 0xF << 20;  // Turns the floating-point unit on.
  __asm__ volatile("dsb; isb");
  for (uint32_t *word = data_start, *from = data_image; word < bss_end; ++word)
    *word = word < data_end ? *from++ : 0;

  static char answer[] = "It is a ?.\n";
  answer[8] = '0' + recognize(
                        "..#####."
                        "....+#+."
                        "....##.."
                        "..+###+."
                        "..###+.."
                        "...#+..."
                        "..+#...."
                        "..##....");
  semihost(WRITE_TEXT, answer);
  semihost(EXIT, (void *)FINISHED);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*reset)(void);
} vectors = {stack_top, reset};
