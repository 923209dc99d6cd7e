#include <gpuintrin.h>

__gpu_kernel void store(int *out) { out[__gpu_thread_id(0)] = 7; }
