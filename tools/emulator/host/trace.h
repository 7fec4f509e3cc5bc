// Tells trace.py what happens, in lines of tab-separated fields.
#pragma once

__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

// Writes a last line, and ends the program. The guests die with it.
__attribute__((format(printf, 1, 2))) _Noreturn void trace_fatal(const char *format, ...);
