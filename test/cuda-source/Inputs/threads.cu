// Indices, barriers and the functions of warps.
// Shape: 8 4 2 2
#include "cases.cuh"

__device__ unsigned pack(uint3 v) { return v.x << 16 | v.y << 8 | v.z; }
__device__ unsigned lane() { return rank() % 32; }

__device__ size_t bytes_between(const unsigned *first, const unsigned *second) {
#if defined(__NVCC__) || defined(__NVPTX__)
  return __cvta_generic_to_shared(second) - __cvta_generic_to_shared(first);
#else
  return (second - first) * sizeof *first;
#endif
}

CASES(blocks) {
  SAME(pack(threadIdx)), SAME(pack(blockIdx)), SAME(pack(blockDim)), SAME(pack(gridDim));
  SAME(warpSize);
  __shared__ unsigned ranks[64];
  ranks[rank() % 64] = rank();
  __syncthreads();
  SAME(ranks[63 - rank() % 64]);
  SAME(__syncthreads_count(rank() % 3)), SAME(__syncthreads_count(rank() < 70));
  SAME(__syncthreads_and(rank() != 70)), SAME(__syncthreads_or(rank() == 70));
  SAME(bytes_between(ranks, ranks + lane()));
  int own = 0;
  SAME(__isShared(ranks) + 2 * __isShared(records) + 4 * __isShared(&own));
  SAME(__isGlobal(ranks) + 2 * __isGlobal(records) + 4 * __isGlobal(&own));
  SAME(__isLocal(ranks) + 2 * __isLocal(records) + 4 * __isLocal(&own));
  long long start = clock64();
  __nanosleep(100);
  SAME(clock64() >= start), SAME(sizeof(clock()));
}

#define SHUFFLES(x, by, width)                                                                     \
  SAME(__shfl_sync(~0U, x, by, width)), SAME(__shfl_up_sync(~0U, x, by, width)),                   \
      SAME(__shfl_down_sync(~0U, x, by, width)), SAME(__shfl_xor_sync(~0U, x, by, width))
#define MATCHES(mask, x)                                                                           \
  SAME(__match_any_sync(mask, x)), SAME(__match_all_sync(mask, x, &alike)), SAME(alike)
#define VOTES(mask, holds)                                                                         \
  SAME(__ballot_sync(mask, holds)), SAME(__any_sync(mask, holds)), SAME(__all_sync(mask, holds)),  \
      SAME(__uni_sync(mask, holds))
#define REDUCTIONS(mask)                                                                           \
  SAME(__reduce_add_sync(mask, x)), SAME(__reduce_add_sync(mask, (int)x)),                         \
      SAME(__reduce_min_sync(mask, x)), SAME(__reduce_min_sync(mask, (int)x)),                     \
      SAME(__reduce_max_sync(mask, x)), SAME(__reduce_max_sync(mask, (int)x)),                     \
      SAME(__reduce_and_sync(mask, x | 0xf0f0)), SAME(__reduce_or_sync(mask, x & 0xf0f0f)),        \
      SAME(__reduce_xor_sync(mask, x))

CASES(warps) {
  const unsigned r = rank(), x = r * 0x9e3779b9;
  SHUFFLES(r, 3, 32), SHUFFLES(r, 5, 8), SHUFFLES(r, 9, 8), SHUFFLES(r, 35, 32), SHUFFLES(r, 1, 1);
  SHUFFLES(r, x >> 27, 16), SHUFFLES((int)r, -1, 32), SHUFFLES((float)r, 2, 4);
  SHUFFLES((double)r, 16, 32), SHUFFLES(r * 0x100000001LL, 1, 32),
      SHUFFLES(r * 0x100000001UL, 7, 32);
  VOTES(~0U, r % 3), VOTES(~0U, r > 40);
  int alike;
  MATCHES(~0U, r / 48), MATCHES(~0U, (float)(r % 5)), MATCHES(~0U, r / 48 * 0x100000000LL);
  MATCHES(~0U, (double)(r % 3));
  REDUCTIONS(~0U);
  SAME(__activemask());
}

CASES(parts_of_warps) {
  const unsigned r = rank(), x = r * 0x9e3779b9;
  int alike;
  // Two sets of lanes make each call at once.
  const unsigned thirds = __ballot_sync(~0U, r % 3 == 0), mask = r % 3 ? ~thirds : thirds;
  VOTES(mask, r % 2), MATCHES(mask, r % 3), REDUCTIONS(mask);
  SAME(__shfl_sync(mask, r, 31 - __clz(mask)));
  __shared__ unsigned values[64];
  if (r % 3 == 0) {
    VOTES(thirds, r > 40), MATCHES(thirds, r / 20), REDUCTIONS(thirds);
    SAME(__activemask());
    values[r % 64] = x;
    __syncwarp(thirds);
    SAME(values[r % 64 - lane() + __ffs(thirds) - 1]);
  }
  __syncwarp();
  if (lane() >= 20)
    return;
  SAME(__ballot_sync(~0U, r % 2)), SAME(__all_sync(~0U, 1)), SAME(__shfl_xor_sync(~0U, r, 1));
}

// These count on a warp's lanes running in step.
__device__ void fold(volatile unsigned *values, unsigned own) {
  for (unsigned step = 32; step; step /= 2)
    values[own] += values[own + step];
}

CASES(in_step) {
  __shared__ unsigned values[64];
  values[rank() % 64] = rank() * rank();
  __syncthreads();
  if (rank() % 64 < 32)
    fold(values, lane());
  __syncthreads();
  SAME(values[0]);
}

__device__ unsigned total, done, sums[2];

CASES(contention) {
  __shared__ unsigned count, wrapped;
  __shared__ float sum;
  __shared__ bool is_last;
  if (rank() % 64 == 0)
    count = wrapped = sum = 0;
  __syncthreads();
  atomicAdd_block(&count, rank()), atomicInc(&wrapped, 9), atomicAdd(&sum, rank() / 4.0f);
  atomicAdd(&total, rank());
  __threadfence_block();
  __threadfence_system();
  __syncthreads();
  SAME(count), SAME(wrapped), SAME(sum);

  // The block that ends last sees what the other wrote.
  if (rank() % 64 == 0) {
    sums[blockIdx.x] = count;
    __threadfence();
    is_last = atomicInc(&done, 1) == 1;
  }
  __syncthreads();
  SAME(!is_last || __ldcg(&sums[0]) + __ldcv(&sums[1]) == __ldcg(&total));
}
