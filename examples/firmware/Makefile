# The folder that has libdigits.a and digits.h.
MODEL = model

CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m4 -mfloat-abi=hard -Os -ffreestanding -Wall -Wextra -Werror -I$(MODEL)
LDFLAGS = -nostdlib -Tlink.ld -Wl,--fatal-warnings

firmware.elf: main.c recognize.c $(MODEL)/libdigits.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

run: firmware.elf
	qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel $<

.PHONY: run
