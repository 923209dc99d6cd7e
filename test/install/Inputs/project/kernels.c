#include "factor.h"

#include <gpuintrin.h>

__gpu_kernel void scale(unsigned *values) { values[__gpu_thread_id_x()] *= FACTOR; }
