// Usage: run FILE NAME...
// On the first device that ONEAPI_DEVICE_SELECTOR leaves, launches each named kernel in two blocks of 64 threads, with a pointer to zeroed
// ints, and prints the first four. NAME=NUMBER sets a variable's first int instead, and a
// NUMBER alone the threads of later blocks.
#include "../../../examples/common.h"
#include "read_whole.h"

#include <ctype.h>
#include <string.h>

enum { COUNT = 128 };

static char **names;
static uint32_t threads = 64;

static void set(ol_device_handle_t device, ol_device_handle_t host, ol_symbol_handle_t variable,
                int value) {
  void *address;
  CHECK(olGetSymbolInfo(variable, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address,
                        (void *)&address));
  CHECK(olMemcpy(NULL, address, device, &value, host, sizeof value));
}

static void launch(ol_device_handle_t device, ol_symbol_handle_t kernel, const char *name) {
  int *out;
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, COUNT * sizeof *out, (void **)&out));
  memset(out, 0, COUNT * sizeof *out);
  ol_kernel_launch_size_args_t shape = {
      .NumGroups = {2, 1, 1}, .GroupSize = {threads, 1, 1}, .DynSharedMemory = 256};
  CHECK(olLaunchKernel(NULL, device, kernel, (void *)&out, sizeof out, &shape));
  printf("%s: %d %d %d %d\n", name, out[0], out[1], out[2], out[3]);
  CHECK(olMemFree(out));
}

static bool is_selected(ol_device_handle_t device) {
  struct device_list list = {{0}, 0};
  ol_platform_handle_t platform;
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, (void *)&platform));
  CHECK(olGetSelectedDevices(platform, OL_DEVICE_TYPE_ALL, sizeof list.devices / sizeof device,
                             list.devices, &list.count));
  for (size_t i = 0; i < list.count; i++)
    if (list.devices[i] == device)
      return true;
  return false;
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *device_name,
                ol_program_handle_t program) {
  (void)device_name;
  static bool has_run;
  if (has_run || !is_selected(device))
    return true;
  has_run = true;
  for (char **at = names; *at; at++) {
    if (isdigit((unsigned char)**at)) {
      threads = (uint32_t)strtoul(*at, NULL, 10);
      continue;
    }
    const char *value = strchr(*at, '=');
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(*at, "="), *at);
    ol_symbol_handle_t symbol;
    ol_result_t error = olGetSymbol(
        program, name, value ? OL_SYMBOL_KIND_GLOBAL_VARIABLE : OL_SYMBOL_KIND_KERNEL, &symbol);
    if (error)
      printf("%s: %s\n", name, error->Details);
    else if (value)
      set(device, host, symbol, (int)strtol(value + 1, NULL, 10));
    else
      launch(device, symbol, name);
  }
  return true;
}

int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  setlinebuf(stdout); // kernels print too
  names = argv + 2;
  size_t size;
  const char *file = read_whole(argv[1], &size);
  return run_on_every_device(&(struct example){file, size, run});
}
