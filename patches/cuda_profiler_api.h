// Stands in where a toolkit was installed without its profiler package. apex includes this header
// and calls nothing in it; the two functions that it declares are in libcudart either way.
#pragma once

#include <driver_types.h>

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();
