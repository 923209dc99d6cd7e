// A missing math library is named with the function that needs it and the package that has it.
// RUN: not %{cc} --arch=sm_80 --libclc-path=%t.absent %s -o %t 2>&1 | FileCheck %s
// CHECK: error: for sm_80, 'erff' needs a math library: install the package libclc-22
// RUN: not %{cc} --arch=sm_80 --math-library=vendor %s -o %t 2>&1 | grep "'erff'.*nvidia-cuda-toolkit"
// RUN: not %{cc} --arch=gfx90a --math-library=vendor --rocm-device-lib-path=%t.absent %s -o %t 2>&1 \
// RUN:   | grep "'erff'.*rocm-device-libs"

// RUN: mkdir -p %t.dir && echo text > %t.dir/nvptx64--.bc
// RUN: not %{cc} --arch=sm_80 --libclc-path=%t.dir %s -o %t 2>&1 | grep 'cannot read the math library'
// RUN: llvm-as /dev/null -o %t.dir/nvptx64--.bc
// RUN: not %{cc} --arch=sm_80 --libclc-path=%t.dir %s -o %t 2>&1 | grep "lacks what 'erff' needs"

// What the hardware does exactly needs none.
// RUN: %{cc} --arch=sm_80 --libclc-path=%t.absent -DFUNCTION=sqrtf %s -o %t
#include <gpuintrin.h>
#include <math.h>

#ifndef FUNCTION
#define FUNCTION erff
#endif

__gpu_kernel void apply(float *x) { *x = FUNCTION(*x); }
