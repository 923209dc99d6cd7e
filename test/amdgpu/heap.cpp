// The heap of kernels from offramp-cc, its limit, and complex numbers.
// REQUIRES: amdgpu-sim
// RUN: offramp-cc --arch=gfx90a,sm_80 --no-cuda-toolkit --math-library=libclc %s -o %t.bin
// RUN: clang %{offramp-cflags} -x c %s %{offramp-libs} -o %t
// RUN: ONEAPI_DEVICE_SELECTOR=amdgpu:0 amdgpu-sim %t %t.bin | FileCheck %s
// CHECK: 0 items lost data
// CHECK: 32 pages, then 32 again
// CHECK: -7+24i 5
// CHECK: the heap's size is fixed
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus // the kernel; the host program is the C half
#include <complex.h>
#include <gpuintrin.h>

static int count_free_pages() {
  void *volatile pages[40];
  int count = 0;
  while (count < 40 && (pages[count] = malloc(2000)))
    count++;
  for (int i = 0; i < count; i++)
    free(pages[i]);
  return count;
}

extern "C" __gpu_kernel void allocate(double three) {
  static int losses;
  int item = (int)__gpu_thread_id_x(), count = item == 9 ? 3000 : 1 + item;
  volatile int *block = new int[count];
  for (int i = 0; i < count; i++)
    block[i] = item;
  __gpu_sync_threads();
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): count is positive
  if (block[0] != item || block[count - 1] != item)
    __atomic_fetch_add(&losses, 1, __ATOMIC_RELAXED);
  delete[] block;
  __gpu_sync_threads();
  if (item)
    return;
  printf("%d items lost data\n", losses);
  int pages = count_free_pages();
  printf("%d pages, then %d again\n", pages, count_free_pages());
  double _Complex z = {three, 4}, square = z * z * z / z;
  printf("%g%+gi %g\n", creal(square), cimag(square), cabs(z));
}
#else
#include <offload/OffloadAPI.h>

static void must(ol_result_t error) {
  if (error)
    exit(fputs(error->Details, stderr) || 1);
}

static bool take_gpu(ol_device_handle_t device, void *out_device) {
  *(ol_device_handle_t *)out_device = device;
  return false;
}

int main(int count, char **words) {
  static char image[1 << 22];
  FILE *file = fopen(words[count - 1], "rb");
  if (!file)
    return 1;
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);
  ol_device_handle_t device;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  must(olInit());
  must(olIterateDevices(take_gpu, (void *)&device));
  must(olSetDeviceLimit(device, OL_DEVICE_LIMIT_HEAP_SIZE, 65536));
  must(olCreateProgram(device, image, size, &program));
  must(olGetSymbol(program, "allocate", OL_SYMBOL_KIND_KERNEL, &kernel));
  must(olLaunchKernel(NULL, device, kernel, &(double){3}, sizeof(double),
                      &(ol_kernel_launch_size_args_t){1, {1, 1, 1}, {100, 1, 1}, 0}));
  ol_result_t error = olSetDeviceLimit(device, OL_DEVICE_LIMIT_HEAP_SIZE, 4096);
  puts(error ? error->Details : "changed");
  must(olShutDown());
}
#endif
