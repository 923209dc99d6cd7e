// NVIDIA's compilers convert a floating-point register that a narrower store takes, so no store in
// the PTX may take a register that is wider than it needs.
// DEFINE: %{wider} = grep -E 'st\..*(b32.*\], .*%rd|b16.*\], .*%rd?|b8.*\], .*%r[ds]?)[0-9]'
// RUN: for level in -O0 -O1 -O2 -O3 -Os; do \
// RUN:   %{cc} --arch=sm_80 $level %s -o %t && %{show} %t sm_80 > %t.ptx && \
// RUN:   not %{wider} %t.ptx || exit 1; \
// RUN: done
// RUN: %{cc} --arch=sm_80 %s -o %t && %{show} %t sm_80 | FileCheck %s
// RUN: cp %s %t.cpp && %{cc} --arch=sm_80 -w %t.cpp -o %t && %{show} %t sm_80 | FileCheck %s
#include <gpuintrin.h>
#ifdef __cplusplus
#include <cstring>
#define COPY std::memcpy
#else
#include <string.h>
#define COPY memcpy
#endif

struct __attribute__((packed)) record {
  char tag;
  double wide;
  float single;
  _Float16 half;
};

// CHECK-LABEL: .entry {{.*}}low_word
// CHECK: add.rn.f64 [[SUM:%rd[0-9]+]],
// CHECK: cvt.u32.u64 [[LOW:%low[0-9]]], [[SUM]];
// CHECK-NEXT: st.global.b32 [{{.*}}], [[LOW]];
__gpu_kernel void low_word(uint32_t *out, double x) {
  *out = (uint32_t)__builtin_bit_cast(uint64_t, x + 1);
}

__attribute__((noinline)) static struct record doubled(struct record in) {
  struct record out = {in.tag, in.wide * 2, in.single * 2, in.half * 2};
  return out;
}

__gpu_kernel void packed(struct record *out, volatile short *halves, float x) {
  struct record record = {1, x + 1.0, x + 2, (_Float16)x + 3};
  out[0] = record;
  out[1] = doubled(record);
  *halves = (short)__builtin_bit_cast(int, x + 1);
}

// The memory functions use the alignment of their arguments' types, and no more than that.
// CHECK-LABEL: .entry {{.*}}aligned_copies
// CHECK-NOT: .b8
// CHECK-COUNT-3: st.global.b64
// CHECK-NOT: st.
// CHECK: ret;
__gpu_kernel void aligned_copies(double *a, double *b, double *c, const double *in) {
  COPY(a, in, sizeof *a);
  memmove(b, in, sizeof *b);
  memset(c, 0, sizeof *c);
}

// CHECK-LABEL: .entry {{.*}}packed_copy
// CHECK-COUNT-8: st.global.b8
__gpu_kernel void packed_copy(struct record *out, double x) { memcpy(&out->wide, &x, sizeof x); }
