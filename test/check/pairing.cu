// In a CUDA source --check lets lanes meet at different calls of one kind, as NVIDIA's GPUs do.
// RUN: %{build-checked}
// RUN: %{run-wrong}
// RUN: %{run-right}
// RUN: %{build-checked} --lanes=64
// RUN: %{run-right}
#include <assert.h>

#define KERNEL(name) extern "C" __global__ void name(unsigned *data, unsigned *more, int is_wrong)

// The two calls also order the write before the read.
// CHECK-LABEL: case in_both_arms
KERNEL(in_both_arms) {
  __shared__ unsigned tile[64];
  unsigned item = threadIdx.x;
  if (item % 2) {
    tile[item] = item;
    __syncwarp();
  } else {
    __syncwarp();
    assert(tile[item + 1] == item + 1);
  }
}

// CHECK-LABEL: case in_different_rounds
KERNEL(in_different_rounds) {
  for (unsigned round = 0; round < 2; round++)
    if (round == threadIdx.x % 2)
      assert(__shfl_xor_sync(~0U, threadIdx.x, 1) == (threadIdx.x ^ 1));
}

// CHECK-LABEL: case of_different_kinds
KERNEL(of_different_kinds) {
  // CHECK-NEXT: offramp: barrier: {{.*}}pairing.cu:{{[0-9]+}}: {{.*}} waits at a lane operation at
  // CHECK-NEXT: offramp: barrier: {{.*}} waits at a barrier at
  // CHECK-NEXT: fails: barrier
  if (threadIdx.x % 2 || !is_wrong)
    __syncwarp();
  else
    data[blockIdx.x * 64 + threadIdx.x] = __ballot_sync(~0U, 1);
  __syncthreads();
}

// A lane may end in place of a call, unless a shuffle reads from it.
// CHECK-LABEL: case in_one_arm
KERNEL(in_one_arm) {
  if (threadIdx.x % 2) {
    __syncwarp();
    // CHECK-NEXT: offramp: barrier: {{.*}}pairing.cu:[[@LINE+2]]: {{.*}} item (1, 0, 0) waits {{.*}} but item (0, 0, 0) has come to the kernel's end
    // CHECK-NEXT: fails: barrier
    data[blockIdx.x * 64 + threadIdx.x] = __shfl_xor_sync(~0U, 1, is_wrong ? 1 : 2);
  }
}

// With 64 lanes, the other half is another warp.
// CHECK-LABEL: case in_one_warp
KERNEL(in_one_warp) {
  if (threadIdx.x < 32)
    assert(__shfl_sync(~0U, threadIdx.x, 3) == 3);
  __syncthreads();
}

// CHECK-LABEL: the end
