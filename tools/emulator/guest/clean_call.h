// Calls a kernel with nothing left over from the workgroup before it.
//
// A tile that is only partly filled has undefined lanes, which hold whatever was in a register or
// on the stack. Scalar code branches on them as on any lane. No output changes, but the count would
// depend on which workgroups a worker had happened to get.
#pragma once

#include "guest/system.h"
#include "kernel_abi.h"

int call_cleanly(Kernel, const Environment *, const Dispatch *, const Workgroup *);

// Where the kernel returns to.
extern const char kernel_returned[];
