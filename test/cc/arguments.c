// Each GPU's parameters lie where a C struct's members do. The conformance suite runs such kernels.
// RUN: %{cc} --arch=sm_80,gfx90a,x86-64 %s -o %t
// RUN: %{show} %t sm_80 | FileCheck %s --check-prefix=PTX
// RUN: %{show} %t gfx90a | grep -E '\.(offset|name):' | FileCheck %s --check-prefix=AMD
// RUN: %{cc} --arch=sm_80,gfx90a,x86-64 -O0 -g %s -o %t
#include <gpuintrin.h>

struct __attribute__((packed)) word {
  int value;
};
struct __attribute__((aligned(64))) line {
  int value;
};
struct empty {};

// PTX-LABEL: .entry packed(
// PTX-NEXT: .param .u8
// PTX-NEXT: .param .align 1 .b8 packed_param_1[4]
// AMD: .name: aligned
// AMD-NEXT: .offset: 0
// AMD-NEXT: .offset: 1
// AMD-NEXT: .offset: 8
// AMD: .name: packed
__gpu_kernel void packed(char tag, struct word word, int *out) { *out = word.value * tag; }

// NVIDIA counts an alignment above 16 from another start than the first parameter.
// PTX-LABEL: .entry aligned(
// PTX-NEXT: .param .align 8 .b8 aligned_param_0[64]
// PTX-NEXT: .param .align 16 .b8 aligned_param_1[64]
// PTX-NEXT: )
__gpu_kernel void aligned(int *out, struct empty nothing, struct line line) {
  *out = line.value;
#ifndef __AMDGPU__ // where a kernel cannot call another
  packed(2, (struct word){*out}, out + 1);
#endif
}

// clang keeps a typedef's alignment only in debug information.
typedef struct {
  int first, second;
} pair __attribute__((aligned(16)));
// PTX-LABEL: .entry named(
// PTX-NEXT: .param .u64
// PTX-NEXT: .param .align 16 .b8 named_param_1[8]
__gpu_kernel void named(int *out, pair pair) { *out = pair.second; }
