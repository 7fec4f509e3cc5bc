#include "host/trace.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// One write, so that threads' lines stay whole. No FILE, since the allocator reports through this.
static void write_line(const char *format, va_list arguments) {
  char line[1024];
  size_t length = vsnprintf(line, sizeof line, format, arguments);
  if (length >= sizeof line) length = sizeof line - 1;
  line[length++] = '\n';
  int file = open(getenv("EMULATOR_TRACE"), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (write(file, line, length) != (ssize_t)length) {
    perror("writing the emulator's trace");
    _exit(EXIT_FAILURE);
  }
  close(file);
}

void trace(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(format, arguments);
  va_end(arguments);
}

void trace_fatal(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(format, arguments);
  _exit(EXIT_FAILURE);
}
