// AddressSanitizer gives the source line of a stray access to global, local or private memory.
// UNSUPPORTED: sanitized
// RUN: clang -fsanitize=address -I %{build}/include/offramp %{launcher} -o %t.launch \
// RUN:   -L %{lib} -Wl,-rpath,%{lib} -lofframp
// RUN: offramp-cc --arch=host -g -fsanitize=address %s -o %t
// RUN: offramp-cc --arch=host -g -O2 -fsanitize=address %s -o %t.optimized
#include <gpuintrin.h>

// RUN: not %t.launch %t shift 1 8 2>&1 | FileCheck %s --check-prefix=GLOBAL
// RUN: not %t.launch %t.optimized shift 1 8 2>&1 | FileCheck %s --check-prefix=GLOBAL
// GLOBAL: AddressSanitizer: heap-buffer-overflow
// GLOBAL: #0 {{.*}} in shift{{.*}}address-sanitizer.c:[[#@LINE+1]]
__gpu_kernel void shift(int *values) { values[__gpu_thread_id(0) + 1] = 0; }

// RUN: %t.launch %t mirror 1 4 | grep -x 'values: 3 2 1 0'
// RUN: not %t.launch %t mirror 1 5 2>&1 | FileCheck %s --check-prefix=LOCAL
// RUN: not %t.launch %t.optimized mirror 1 5 2>&1 | FileCheck %s --check-prefix=LOCAL
__gpu_kernel void mirror(int *values) {
  static __gpu_local int tile[4];
  // LOCAL: AddressSanitizer: stack-buffer-overflow
  // LOCAL: #0 {{.*}} in mirror{{.*}}address-sanitizer.c:[[#@LINE+1]]
  tile[__gpu_thread_id(0)] = values[__gpu_thread_id(0)];
  __gpu_sync_threads();
  values[__gpu_thread_id(0)] = tile[3 - __gpu_thread_id(0)];
}

// RUN: %t.launch %t look_up 99 3 | grep '^values: 1 2 3'
// RUN: not %t.launch %t look_up 1 4 2>&1 | FileCheck %s --check-prefix=PRIVATE
__gpu_kernel void look_up(int *values) {
  int table[3] = {1, 2, 3}, *own = values + __gpu_block_id(0) * __gpu_num_threads(0);
  __gpu_sync_threads();
  // PRIVATE: ERROR: AddressSanitizer
  // PRIVATE: #0 {{.*}} in look_up{{.*}}address-sanitizer.c:[[#@LINE+1]]
  own[__gpu_thread_id(0)] = table[__gpu_thread_id(0)];
}

// RUN: %t.launch %t rotate 1 3 | grep -x 'values: 2 3 1'
// RUN: not %t.launch %t rotate 1 4 2>&1 | FileCheck %s --check-prefix=LANES
__gpu_kernel void rotate(int *values) {
  int table[3] = {1, 2, 3};
  uint32_t lane = __gpu_lane_id(), next = (lane + 1) % __gpu_num_threads(0);
  uint32_t index = __gpu_shuffle_idx_u32(__gpu_lane_mask(), next, lane, 32);
  // LANES: ERROR: AddressSanitizer
  // LANES: #0 {{.*}} in rotate{{.*}}address-sanitizer.c:[[#@LINE+1]]
  values[lane] = table[index];
}

// RUN: %client %{launcher} -o %t.plain
// RUN: not %t.plain %t shift 1 8 | grep 'built with -fsanitize=address, so the program'
