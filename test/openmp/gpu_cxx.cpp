// C++ in regions on a GPU, optimised and not.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd++} %s -o %t
// RUN: %{run} amdgpu-sim %t
// RUN: %{omp-amd++} -O0 %s -o %t
// RUN: %{run} amdgpu-sim %t
#include "check.h"

#include <complex>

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

int main() {
  require_offramp();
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
