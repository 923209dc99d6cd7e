// Kernels that are templates, and kernels that treat local memory as any other.
#include "../language.h"

#include <gpuintrin.h>

#if defined(__x86_64__) + defined(__NVPTX__) + defined(__AMDGPU__) != 1
#error a source sees the macros of its target, and of no other
#endif

#define TILE static __gpu_local

template <int Scale, class Offset, class... More>
__gpu_kernel void mirror(int32_t *values, char sign, Offset offset, More... more) {
  TILE int32_t tile[64];
  uint32_t item = __gpu_thread_id_x();
  tile[item] = Scale * values[item] + offset.value[2];
  __gpu_sync_threads();
  values[item] = ((sign * tile[63 - item]) + ... + (int32_t)more);
}
template void mirror<2>(int32_t *, char, small_offset);
template __gpu_kernel void mirror<3>(int32_t *, char, large_offset, uint8_t, double);

namespace {

struct counter {
  int32_t count;
  void add(int32_t more) { count += more; }
};

// A pointer to local memory would also convert to bool, which is the worse match.
int32_t first_of(const int32_t *values) { return *values; }
[[maybe_unused]] int32_t first_of(bool) { return -1; }

} // namespace

extern "C" __gpu_kernel void convert_local_pointers(int32_t *values) {
  TILE counter counters[64];
  uint32_t item = __gpu_thread_id_x();
  counter &mine = counters[item];
  mine = {values[item]};
  __gpu_sync_threads();
  counters[63 - item].add(1000 * (int32_t)item);
  __gpu_sync_threads();
  values[item] = first_of(&counters[item].count);
}

extern "C" __gpu_kernel void fill_fast_numbers(fast_numbers *out) {
  *out = {UINT_FAST8_MAX, INT_FAST16_MIN, UINT_FAST32_MAX, sizeof *out};
}
