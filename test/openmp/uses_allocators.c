// With openmp.cfg a region has the allocators that its `uses_allocators` makes from traits, also on
// a GPU and in a combined construct.
// RUN: %{omp-c++} %{omp-config} -fopenmp-version=51 -x c++ %s -o %t && %{run} %t
// RUN: %{run} OMP_TARGET_OFFLOAD=disabled %t
// RUN: %if amdgpu-sim %{ %{omp-amd} %s -o %t && %{run} amdgpu-sim %t %}
// NVIDIA faults at an allocated variable that has lost its alignment, and the simulator does not.
// RUN: %if ptxas %{ clang %{omp-config} %{omp-flags} -g0 --offload-arch=sm_80 %s -o %t \
// RUN:   -Xoffload-linker --lto-emit-asm && grep -a 'shared .align 16 .* _shared' %t %}
#include "check.h"

// OpenMP 5.2 has a new form of the clause.
#if _OPENMP >= 202111
#define MADE(name, list) traits(list) : name
#define AND ;
#else
#define MADE(name, list) name(list)
#define AND ,
#endif

enum { ALIGNMENT = 512, BLOCK = 4096, TEAMS = 6 };

static const omp_alloctrait_t aligning[] = {{omp_atk_alignment, ALIGNMENT}};

static int count_call(int *calls) { return !!++*calls; }

static void each_has_its_traits(int device) {
  const omp_alloctrait_t bounded[] = {{omp_atk_pool_size, BLOCK + BLOCK / 2},
                                      {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t wide = omp_high_bw_mem_alloc, small = omp_null_allocator;
  int right = 0, calls = 0, own = 3;
  if (device >= 0)
#pragma omp target device(device) if (count_call(&calls)) map(right) firstprivate(own)             \
    uses_allocators(MADE(wide, aligning) AND MADE(small, bounded) AND omp_low_lat_mem_alloc)       \
    allocate(wide : own)
  {
    void *blocks[] = {omp_alloc(1, wide), omp_alloc(BLOCK, small), omp_alloc(BLOCK, small)};
    right =
        own == 3 && blocks[0] && (uintptr_t)blocks[0] % ALIGNMENT == 0 && blocks[1] && !blocks[2];
    omp_free(blocks[0], wide);
    omp_free(blocks[1], small);
  } else // NOLINT(readability-misleading-indentation): a region without braces around it
    calls = -1;
  EXPECT(right && calls == 1 && wide == omp_high_bw_mem_alloc);
}

static void teams_draw_on_one_pool(void) {
  const omp_alloctrait_t bounded[] = {{omp_atk_pool_size, 2 * BLOCK + BLOCK / 2},
                                      {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t pool = omp_null_allocator;
  int served = 0;
  void *blocks[TEAMS];
#pragma omp target teams distribute parallel for reduction(+ : served) nowait uses_allocators(     \
        MADE(pool, bounded))
  for (int i = 0; i < TEAMS; i++)
    served += (blocks[i] = omp_alloc(BLOCK, pool)) != NULL;
#pragma omp taskwait
  EXPECT(served == 2);
}

static void allocated_variables_are_private(int constant) {
  int own = 1, table[3], seen[TEAMS];
#pragma omp target parallel for num_threads(TEAMS) firstprivate(own, constant) private(table)      \
    uses_allocators(omp_large_cap_mem_alloc) allocate(omp_large_cap_mem_alloc : own)               \
    uses_allocators(omp_cgroup_mem_alloc) allocate(omp_cgroup_mem_alloc : table)                   \
    uses_allocators(omp_const_mem_alloc) allocate(omp_const_mem_alloc : constant)
  for (int i = 0; i < TEAMS; i++) {
    table[1] = own += i;
    seen[i] = table[1] * 100 + own * 10 + constant;
    own = 1;
  }
  for (int i = 0; i < TEAMS; i++)
    EXPECT(seen[i] == (i + 1) * 110 + constant);

  // The main thread of a generic kernel shares this one.
#pragma omp target uses_allocators(omp_large_cap_mem_alloc) private(own)                           \
    allocate(omp_large_cap_mem_alloc : own)
  for (own = 0; own < constant; own++)
#pragma omp parallel for
    for (int i = 0; i < TEAMS; i++)
      seen[i] = own;
  EXPECT(seen[0] == constant - 1 && seen[TEAMS - 1] == constant - 1);
}

int main(void) {
  allocated_variables_are_private(omp_get_num_devices() + 5);
  each_has_its_traits(omp_get_default_device());
  teams_draw_on_one_pool();
}
