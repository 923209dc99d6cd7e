// The triad of rows.c in CUDA: `triad triad ITERATIONS` prints nanoseconds per iteration.
#include <chrono>
#include <cstdio>
#include <cstdlib>

enum { WARM_UP = 20, LENGTH = 1 << 25, THREADS = 128 }; // no larger block was faster on an H200

static __global__ void triad(double *a, const double *b, const double *c, int length) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < length)
    a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv) {
  long iterations = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  size_t size = 3 * sizeof(double) * LENGTH;
  double *a;
  if (iterations < 1 || cudaMalloc(&a, size) || cudaMemset(a, 1, size))
    return 1;
  std::chrono::steady_clock::time_point start;
  for (long i = -WARM_UP; i < iterations; i++) {
    if (i == 0)
      start = std::chrono::steady_clock::now();
    triad<<<LENGTH / THREADS, THREADS>>>(a, a + LENGTH, a + 2 * LENGTH, LENGTH);
    if (cudaGetLastError() || cudaStreamSynchronize(0))
      return 1;
  }
  std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  printf("%.1f\n", elapsed.count() / iterations);
}
