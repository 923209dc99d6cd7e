// Where data chooses the lanes, a load reads whole vectors, but never a page that no item reads.
// RUN: %client -Wno-comment %s -o %t
// RUN: offramp-cc --arch=host -DKERNELS %s -o %t.bin && %t < %t.bin
// RUN: offramp-cc --arch=x86-64 -DKERNELS %s -o %t.bin && %t < %t.bin
// RUN: %{show} %t.bin bytes | grep '\$0xfff,'
#include <stdint.h>

struct point {
  uint32_t x, y, z;
};

#define READ_bytes(data, i) ((const uint8_t *)(data))[i]
#define READ_backwards(data, i) ((const uint32_t *)(data))[-(i)]
#define READ_points(data, i)                                                                       \
  (((const struct point *)(data))[i].x ^ ((const struct point *)(data))[i].z)

#ifdef KERNELS
#include <gpuintrin.h>

#define KERNEL(name)                                                                               \
  __gpu_kernel void name(uint32_t *values, const void *data) {                                     \
    long i = __gpu_thread_id_y() * __gpu_num_threads_x() + __gpu_thread_id_x();                    \
    if (values[i])                                                                                 \
      values[i] = READ_##name(data, i);                                                            \
  }
KERNEL(bytes)
KERNEL(backwards)
KERNEL(points)

#else
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, ITEMS = 64 };

static ol_device_handle_t host;
static ol_program_handle_t program;
static char *page; // between two that cannot be read

static void check(ol_result_t result) {
  if (result) {
    puts(result->Details);
    exit(EXIT_FAILURE);
  }
}

static uint32_t expect(long stride, const char *data, long i) {
  return stride == 1  ? READ_bytes(data, i)
         : stride < 0 ? READ_backwards(data, i)
                      : READ_points(data, i);
}

// Slides the items over both edges of the page. Some of those that are on it take part.
static void slide(const char *name, long stride) {
  ol_symbol_handle_t kernel;
  check(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  long size = labs(stride), step = size == 1 ? 1 : (long)sizeof(uint32_t);
  for (long start = -ITEMS * size; start < PAGE + ITEMS * size; start += step) {
    uint32_t values[ITEMS], expected[ITEMS], row = 8 << lrand48() % 4;
    for (long i = 0; i < ITEMS; i++) {
      values[i] = start + i * stride >= 0 && start + i * stride + size <= PAGE && lrand48() % 4;
      expected[i] = values[i] ? expect(stride, page + start, i) : 0;
    }
    const void *arguments[] = {values, page + start};
    ol_kernel_launch_size_args_t shape = {2, {1, 1, 1}, {row, ITEMS / row, 1}, 0};
    check(olLaunchKernel(NULL, host, kernel, (const void *)arguments, sizeof arguments, &shape));
    for (long i = 0; i < ITEMS; i++)
      if (values[i] != expected[i]) {
        printf("%s from %ld: item %ld has %u, not %u\n", name, start, i, values[i], expected[i]);
        exit(EXIT_FAILURE);
      }
  }
}

int main(void) {
  static char file[1 << 20];
  check(olInit());
  check(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  check(olCreateProgram(host, file, fread(file, 1, sizeof file, stdin), &program));
  page = (char *)mmap(NULL, 3L * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
  for (int i = 0; i < PAGE; i++)
    page[i] = (char)lrand48();
  slide("bytes", 1);
  slide("backwards", -(long)sizeof(uint32_t));
  slide("points", sizeof(struct point));
  check(olShutDown());
}
#endif
