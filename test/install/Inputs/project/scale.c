// Scales four numbers on the first selected device, with the embedded kernel file or a named one.
#include <OffloadAPI.h>
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef EMBEDDED
#include "image.h"
#else
static _Alignas(16) unsigned char image[1 << 20];
static size_t image_size;
#endif

static void check(ol_result_t error) {
  if (error) {
    fprintf(stderr, "%s\n", error->Details);
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char **argv) {
#ifndef EMBEDDED
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file)
    return 2;
  image_size = fread(image, 1, sizeof image, file);
  fclose(file);
#endif
  ol_device_handle_t device;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  unsigned *values;
  check(olInit());
  check(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, &device, NULL));
  check(olCreateProgram(device, image, image_size, &program));
  check(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, sizeof(unsigned[4]), (void **)&values));
  for (unsigned i = 0; i < 4; i++)
    values[i] = i + 1;
  ol_kernel_launch_size_args_t grid = {1, {1, 1, 1}, {4, 1, 1}, 0};
  check(olLaunchKernel(NULL, device, kernel, (void *)&values, sizeof values, &grid));
  printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);
  check(olShutDown());
}
