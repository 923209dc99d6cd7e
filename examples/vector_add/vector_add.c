// The shortest complete program: adds two vectors on every device.
#include "common.h"
#include "vector_add_kernels.h"
#include "vector_add_launch.h"

enum { COUNT = 100000, GROUP_SIZE = 256 };

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  (void)host;
  float *a;
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, sizeof(float[3][COUNT]), (void **)&a));
  float *b = a + COUNT, *sum = b + COUNT;
  for (int i = 0; i < COUNT; i++) {
    a[i] = (float)i;
    b[i] = (float)(2 * i);
  }

  ol_symbol_handle_t add;
  CHECK(olGetSymbol(program, "add", OL_SYMBOL_KIND_KERNEL, &add));
  ol_kernel_launch_size_args_t grid = {.NumGroups = {(COUNT + GROUP_SIZE - 1) / GROUP_SIZE, 1, 1},
                                       .GroupSize = {GROUP_SIZE, 1, 1}};
  // offramp-cc has written this function. With no queue, the call returns when the kernel has
  // finished.
  CHECK(launch_add(NULL, device, add, &grid, sum, a, b, COUNT));

  int right = 0;
  for (int i = 0; i < COUNT; i++)
    right += sum[i] == (float)(3 * i);
  printf("%s: %d of %d sums are right\n", name, right, COUNT);
  CHECK(olMemFree(a));
  return right == COUNT;
}

int main(void) {
  return run_on_every_device(&(struct example){vector_add_kernels, vector_add_kernels_size, run});
}
