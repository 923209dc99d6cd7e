// Usage: launch FILE KERNEL GROUPS ITEMS
// Runs `KERNEL(int *values)` on the host, on the numbers from 0 with one for each item, and prints
// them afterwards.
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ol_result_t result) {
  if (result) {
    printf("error: %s\n", result->Details);
    exit(EXIT_FAILURE);
  }
}

static bool keep_last(ol_device_handle_t device, void *out_host) {
  *(ol_device_handle_t *)out_host = device;
  return true;
}

int main(int count, char **arguments) {
  static char bytes[4 << 20];
  static int *values;
  FILE *file = count == 5 ? fopen(arguments[1], "rb") : NULL;
  if (!file)
    return 2;
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  uint32_t groups = strtoul(arguments[3], NULL, 10), items = strtoul(arguments[4], NULL, 10);
  values = calloc((size_t)groups * items, sizeof *values);
  for (uint32_t i = 0; i < groups * items; i++)
    values[i] = (int)i;

  ol_device_handle_t host = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_kernel_launch_size_args_t shape = {1, {groups, 1, 1}, {items, 1, 1}, 0};
  check(olInit());
  check(olIterateDevices(keep_last, (void *)&host));
  check(olCreateProgram(host, bytes, size, &program));
  check(olGetSymbol(program, arguments[2], OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olLaunchKernel(NULL, host, kernel, (void *)&values, sizeof values, &shape));
  check(olDestroyProgram(program));
  check(olShutDown());

  printf("values:");
  for (uint32_t i = 0; i < groups * items; i++)
    printf(" %d", values[i]);
  printf("\n");
  return 0;
}
