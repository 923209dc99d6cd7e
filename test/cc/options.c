// An option reaches clang only for the targets that it applies to.
// RUN: %{cc} --arch=sm_80,gfx1100,gfx90a -D EVERYWHERE=1 -Werror -mavx2 -fsanitize=address -lm \
// RUN:   -mcode-object-version=6 -mwavefrontsize64 -Xarch_gfx1100 -DONLY -Xarch_host -DHOST \
// RUN:   -Xarch_device -DGPU -std=c++20 -std=c99 -g %s -o %t
// RUN: %{show} %t gfx1100 | FileCheck %s
// RUN: %{show} %t sm_80 | FileCheck %s --check-prefix=LINES
// CHECK: ABI Version: 4
// CHECK: .wavefront_size: 64
// LINES: .file {{.*}}options.c
#include <gpuintrin.h>

#if EVERYWHERE != 1 || !defined(GPU) || defined(HOST) || __STDC_VERSION__ != 199901L
#error an option went astray
#endif
#if defined(ONLY) != defined(__gfx1100__) || defined(__AVX2__) || __has_feature(address_sanitizer)
#error an option reached the wrong target
#endif

__gpu_kernel void clear(int *out) { *out = 0; }
