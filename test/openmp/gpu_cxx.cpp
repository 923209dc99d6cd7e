// C++ in regions on a GPU, optimised and not.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd++} %s -o %t
// RUN: %{run} amdgpu-sim %t
// RUN: %{omp-amd++} -O0 %s -o %t
// RUN: %{run} amdgpu-sim %t

// RUN: not --crash %{run} amdgpu-sim %t throw 2>&1 | FileCheck %s
// CHECK: std::out_of_range{{.*}}no exception is thrown
#include "check.h"

#include <complex>
#include <new>
#include <ompx.h>
#include <vector>

using number = std::complex<double>;
#pragma omp declare reduction(+ : number : omp_out += omp_in)

struct counted {
  int *alive;
  explicit counted(int *count) : alive(count) { ++*alive; }
  counted(const counted &other) : counted(other.alive) {}
  ~counted() { --*alive; }
};

// The task names the original, which the threads share, and must get its thread's copy.
static void add_in_task(int &sum, int amount) {
#pragma omp task in_reduction(+ : sum)
  sum += amount;
}

struct alignas(256) wide {
  int value = 5;
};

static void the_heap_serves_new(int index) {
  void *none, *aligned;
  int is_null, value;
#pragma omp target map(from : none, aligned, is_null, value)
  {
    none = new (std::nothrow) char[static_cast<size_t>(index) << 40];
    is_null = !none;
    wide *object = new wide;
    std::vector<int> list(1, 3);
    list.push_back(object->value);
    value = list.at(index);
    aligned = object;
    delete object;
  }
  EXPECT(is_null && !none && value == 5);
  EXPECT(reinterpret_cast<uintptr_t>(aligned) % alignof(wide) == 0);
}

static void a_bare_kernel_sees_its_grid() {
  int seen[2 * 8];
#pragma omp target teams ompx_bare num_teams(2) thread_limit(8) map(from : seen)
  {
    int me = ompx_block_id_x() * ompx_block_dim_x() + ompx_thread_id_x();
    ompx_sync_block_acq_rel();
    seen[me] = 1000 * static_cast<int>(ompx_ballot_sync(0xff, me % 2)) + 100 * ompx_grid_dim_x() +
               static_cast<int>(ompx_shfl_down_sync_d(0xff, me, 1, 4));
  }
  for (int i = 0; i < 2 * 8; i++)
    EXPECT(seen[i] == 0xaa * 1000 + 200 + i + (i % 4 != 3));
}

int main(int count, char **) {
  require_offramp();
  the_heap_serves_new(count);
  a_bare_kernel_sees_its_grid();
  number sum;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(5) reduction(+ : sum)
  for (int i = 0; i < 12; i++) {
    number *parts = new number[2]{std::exp(number(0, i * M_PI / 6)), number(1, i)};
    sum += parts[0] + parts[1] * number(0, 2) / number(0, 1);
    delete[] parts;
  }
  EXPECT(std::abs(sum - number(24, 132)) < 1e-12);

  int alive = 0, most = 0, total = 0;
#pragma omp target map(alive, most, total)
  {
    counted object(&alive);
#pragma omp task firstprivate(object) shared(most)
    most = *object.alive;
    int *original = &total;
#pragma omp parallel num_threads(9) reduction(task, + : total)
    add_in_task(*original, omp_get_thread_num());
  }
  EXPECT(alive == 0 && most == 2);
  EXPECT(total == 36);
}
