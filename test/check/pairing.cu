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

// CHECK-LABEL: case in_one_arm
KERNEL(in_one_arm) {
  // CHECK-NEXT: offramp: barrier: {{.*}}pairing.cu:[[@LINE+3]]: {{.*}} has come to the kernel's end
  // CHECK-NEXT: fails: barrier
  if (threadIdx.x % 2 || !is_wrong)
    __syncwarp();
}

// CHECK-LABEL: the end
