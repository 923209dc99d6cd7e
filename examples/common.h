// What the examples share: stopping at an error, a clock, a count from the command line, and doing
// something on every device.
#pragma once

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) check(call, #call)

static inline void check(ol_result_t result, const char *call) {
  if (result) {
    fprintf(stderr, "%s: %s\n", call, result->Details);
    exit(EXIT_FAILURE);
  }
}

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Reads a program's one optional argument, a count that `name` stands for in its usage.
static inline size_t count_argument(int argc, char **argv, const char *name, size_t usual,
                                    size_t most) {
  char *end = NULL;
  size_t count = argc > 1 ? strtoul(argv[1], &end, 10) : usual;
  if (argc > 2 || (end && *end) || !count || count > most) {
    fprintf(stderr, "usage: %s [%s], from 1 to %zu\n", argv[0], name, most);
    exit(2);
  }
  return count;
}

struct example {
  const void *kernel_file;
  size_t kernel_file_size;
  // Returns whether the result was right. `host` is for copies from and to ordinary memory.
  bool (*run)(ol_device_handle_t device, ol_device_handle_t host, const char *name,
              ol_program_handle_t program);
};

struct device_list {
  ol_device_handle_t devices[64];
  size_t count;
};

static inline bool add_device(ol_device_handle_t device, void *argument) {
  struct device_list *list = (struct device_list *)argument;
  list->devices[list->count++] = device;
  return list->count < sizeof list->devices / sizeof *list->devices;
}

// Runs an example on each device that its kernel file has an image for. Returns an exit status.
static inline int run_on_every_device(const struct example *example) {
  struct device_list list = {{0}, 0};
  CHECK(olInit());
  CHECK(olIterateDevices(add_device, &list));
  bool all_right = true;
  for (size_t i = 0; i < list.count; i++) {
    ol_device_handle_t device = list.devices[i];
    char name[256];
    bool has_image;
    CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
    CHECK(olIsValidBinary(device, example->kernel_file, example->kernel_file_size, &has_image));
    if (!has_image) {
      printf("%s: skipped; add its architecture to OFFRAMP_EXAMPLE_ARCHS\n", name);
      continue;
    }
    ol_program_handle_t program;
    CHECK(olCreateProgram(device, example->kernel_file, example->kernel_file_size, &program));
    all_right &= example->run(device, list.devices[list.count - 1], name, program);
    CHECK(olDestroyProgram(program));
  }
  CHECK(olShutDown());
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
