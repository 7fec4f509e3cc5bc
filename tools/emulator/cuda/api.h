// The part of NVIDIA's driver API that IREE calls. A handle is a pointer to whatever suits us.
#pragma once

// A failure ends the process, with its cause in the trace.
typedef enum { CUDA_SUCCESS } CUresult;

#define API __attribute__((visibility("default"))) CUresult
