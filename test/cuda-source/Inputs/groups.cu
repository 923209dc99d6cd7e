// Cooperative groups.
// Shape: 16 4 2 2
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "cases.cuh"

namespace cg = cooperative_groups;

__device__ unsigned pack(dim3 v) { return v.x << 16 | v.y << 8 | v.z; }
template <class Group> __device__ unsigned place(const Group &g) {
  return g.thread_rank() << 16 | g.size() << 8 | (g.num_threads() == g.size());
}
template <class Group> __device__ unsigned among(const Group &g) {
  return g.meta_group_rank() << 8 | g.meta_group_size();
}

// The next thread's rank in the grid, for a group whose threads are neighbours.
__device__ unsigned cells[MOST_THREADS];
__device__ __noinline__ unsigned next_in(cg::thread_group g) {
  cells[rank()] = rank();
  g.sync();
  unsigned next = cells[rank() - g.thread_rank() + (g.thread_rank() + 1) % g.size()];
  cg::sync(g);
  return next;
}

CASES(large_groups) {
  cg::thread_block block = cg::this_thread_block();
  cg::grid_group grid = cg::this_grid();
  SAME(place(block)), SAME(pack(block.group_index())), SAME(pack(block.thread_index()));
  SAME(pack(block.dim_threads()) + pack(block.group_dim()));
  SAME(place(grid)), SAME(grid.block_rank() * 16 + grid.num_blocks());
  SAME(pack(grid.block_index())), SAME(pack(grid.dim_blocks()) + pack(grid.group_dim()));
  SAME(cg::thread_rank(block) + cg::group_size(block)), SAME(place(cg::this_thread()));
  SAME(next_in(block)), SAME(next_in(cg::tiled_partition<8>(block)));
  SAME(next_in(cg::tiled_partition(block, 4)));
  cells[rank()] = 3 * rank();
  grid.sync();
  SAME(cells[255 - rank()]);

  __shared__ unsigned copies[32];
  cg::memcpy_async(block, copies, words, sizeof copies);
  cg::wait(block);
  SAME(copies[31 - rank() % 32]);
  block.sync();
  cg::memcpy_async(block, copies, 8, words + 8, 16);
  cg::wait_prior<0>(block);
  SAME(copies[rank() % 32]);
}

struct three {
  short a, b, c;
};

#define COLLECTIVES(g)                                                                             \
  SAME(place(g)), SAME(among(g)), SAME(g.shfl(r, 1)), SAME(g.any(r == 70) + 2 * g.all(r != 200)),  \
      SAME(cg::reduce(g, r, cg::plus<int>())), SAME(cg::reduce(g, f, cg::greater<float>())),       \
      SAME(cg::inclusive_scan(g, r)), SAME(cg::exclusive_scan(g, r)),                              \
      SAME(cg::exclusive_scan(g, f, cg::less<float>()))
#define IN_A_WARP(g)                                                                               \
  COLLECTIVES(g), SAME(g.shfl_up(r, 2)), SAME(g.shfl_down(r, 2)), SAME(g.ballot(r % 5)),           \
      SAME(g.match_any(r % 4)), SAME(g.match_all(r / 100, alike) + alike)
#define OPERANDS                                                                                   \
  cg::thread_block block = cg::this_thread_block();                                                \
  const int r = rank();                                                                            \
  const float f = r * 37 % 101 - 50;                                                               \
  int alike

CASES(tiles) {
  OPERANDS;
  auto warp = cg::tiled_partition<32>(block);
  cg::thread_block_tile<4> four = cg::tiled_partition<4>(warp);
  IN_A_WARP(warp), IN_A_WARP(four);
  SAME(warp.shfl_xor(r, 9)), SAME(four.shfl_xor(three{1, 2, (short)r}, 3).c);
  SAME(cg::reduce(warp, r * 7 % 50, cg::less<int>())),
      SAME(cg::reduce(four, r, cg::bit_and<int>()));
  SAME(cg::reduce(warp, r, cg::bit_or<int>()) ^ cg::reduce(warp, r * r, cg::bit_xor<int>()));
  SAME(cg::reduce(warp, 1 / (f + 60), cg::plus<float>()));
  SAME(cg::inclusive_scan(warp, 1 / (f + 60), [](float a, float b) { return a + b; }));
  SAME(cg::inclusive_scan(four, r, [](int a, int) { return a; }));
  int calls = 0;
  cg::invoke_one(four, [&](int n) { calls += n; }, 5);
  SAME(cg::reduce(four, calls, cg::plus<int>()));
  SAME(cg::invoke_one_broadcast(four, [&] { return r / 4; }));
}

CASES(wide_tiles) {
  __shared__ cg::block_tile_memory<128> memory;
  const int r = rank();
  const float f = r * 37 % 101 - 50;
  auto wide = cg::tiled_partition<64>(cg::this_thread_block(memory));
  COLLECTIVES(wide);
}

CASES(coalesced) {
  OPERANDS;
  auto warp = cg::tiled_partition<32>(block);
  auto labeled = cg::labeled_partition(warp, r % 3), halves = cg::binary_partition(warp, r % 5 < 2);
  IN_A_WARP(labeled), SAME(place(halves)), SAME(among(halves));
  if (r % 4 != 1) {
    cg::coalesced_group active = cg::coalesced_threads();
    IN_A_WARP(active);
    SAME(place(cg::tiled_partition(active, 8))), SAME(among(cg::tiled_partition(active, 8)));
  }
}
