#include "factor.h"

#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>

template <unsigned Factor> __global__ void scale(unsigned *values) {
  values[cooperative_groups::this_thread_block().thread_rank()] *= Factor;
}

void launch(unsigned *values) { scale<FACTOR><<<1, 4>>>(values); }
