// What the OpenMP tests share. Most OpenMP programs also work with no device at all, so each test
// starts with `require_offramp`.
#pragma once

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_failed(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  exit(1);
}

#define EXPECT(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

static inline int is_present(const void *host) {
  return omp_target_is_present(host, omp_get_default_device());
}

// Reads the device's copy of something that is mapped.
static inline void peek(void *to, const void *host, size_t size) {
  int device = omp_get_default_device();
  void *address = omp_get_mapped_ptr(host, device);
  EXPECT(address);
  EXPECT(!omp_target_memcpy(to, address, size, 0, 0, omp_get_initial_device(), device));
}

static inline int device_int(const int *host) {
  int value;
  peek(&value, host, sizeof value);
  return value;
}

static inline void *device_pointer(const void *host) {
  void *value;
  peek((void *)&value, host, sizeof value);
  return value;
}

static inline void *mapped(const void *host) {
  return omp_get_mapped_ptr(host, omp_get_default_device());
}

static inline void require_offramp(void) {
  void *library = dlopen("libofframp-omptarget.so.0", RTLD_LAZY | RTLD_NOLOAD);
  int runs_on_offramp = library && dlsym(library, "olGetSelectedDevices");
  EXPECT(runs_on_offramp);
  int offloads = omp_get_num_devices() > 0;
  EXPECT(offloads);
}
