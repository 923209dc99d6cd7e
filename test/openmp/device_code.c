// A region whose code differs between the host and a device gets the right variables.
// RUN: %{omp-cc} %{omp-config} %s -o %t && %{run} %t
// RUN: %if amdgpu-sim %{ %{omp-amd} %s -o %t && %{run} amdgpu-sim %t %}
// RUN: %if amdgpu-sim %{ %{omp-amd} -fopenmp-offload-mandatory %s -o %t && %{run} amdgpu-sim %t %}
// RUN: %if amdgpu-sim %{ not %{omp-amd} -DREFUSED -c %s -o %t 2>&1 | FileCheck %s %}
#include "check.h"

#if defined(__AMDGPU__) || defined(__NVPTX__)
#define ON_DEVICE(...) __VA_ARGS__
#define ON_HOST(...)
#else
#define ON_DEVICE(...)
#define ON_HOST(...) __VA_ARGS__
#endif

static void by_macro(int count, double scale, int unused) {
  double values[count], sum = 0;
  for (int i = 0; i < count; i++)
    values[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(count / 4)
  for (int i = 0; i < count; i++) {
    ON_DEVICE((void)values[i]; (void)scale;)
    ON_HOST((void)unused;)
    sum += scale * values[i];
  }
  EXPECT(sum == 56);
}

static void by_metadirective(int threads, int first, int second) {
  int results[2] = {0};
#pragma omp target map(results)
  {
#pragma omp metadirective when(device = {kind(nohost)} : nothing)                                  \
    otherwise(parallel num_threads(second))
    results[0] = first;
    results[1] = second + threads;
  }
  EXPECT(results[0] == 5 && results[1] == 3);
}

// The link takes this one from its unoptimised code, to share the variable.
static void with_a_shared_scalar(int first, int second) {
  int results[4] = {0}, value = 0;
#pragma omp target parallel num_threads(4) map(results)
  {
    ON_DEVICE((void)results; (void)second;)
#pragma omp single
    value = first - second;
    results[omp_get_thread_num()] = value;
  }
  EXPECT(results[0] == 6 && results[3] == 6);
}

#ifdef REFUSED
void lose_variables(int count, int rows, int result) {
  // CHECK-DAG: device_code.c:[[@LINE+1]]: only the device's code of the region uses 'count'
#pragma omp target map(result)
  result = 1 ON_DEVICE(+count);
  int left[count], right[rows];
  // CHECK-DAG: device_code.c:[[@LINE+1]]: the region's code differs between the host and the device
#pragma omp target
  left[0] = ON_DEVICE(result * 0 +) right[0] + result;
}
#endif

int main(int count, char **words) {
  (void)words;
  require_offramp();
  by_macro(count + 7, 2, 0);
  by_metadirective(2, 5, count);
  with_a_shared_scalar(count + 8, 3);
}
