// With a CUDA toolkit there is a cubin beside the PTX, and math comes from libdevice.
// REQUIRES: cuda-toolkit
// RUN: offramp-cc -v --arch=sm_90a %s -o %t 2>&1 | FileCheck %s --check-prefix=COMMANDS
// RUN: llvm-objdump --offloading %t | FileCheck %s
// RUN: offramp-cc --arch=sm_90 -ffast-math %s -o %t
// COMMANDS: libdevice.10.bc
// CHECK: kind cubin
// CHECK: kind ptx
#include <gpuintrin.h>
#include <math.h>

__gpu_kernel void apply(float *x) { *x = expf(*x) + sinf(*x) + log10f(*x) + exp10f(*x); }
