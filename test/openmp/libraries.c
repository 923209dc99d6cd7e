// Shared libraries come and go, in a program that has no image of its own.
// RUN: %{omp-cc} -shared -fPIC %S/Inputs/counter_library.c -o %t-first.so
// RUN: cp %t-first.so %t-second.so
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: %{run} %t %t-first.so %t-second.so 2>&1 | FileCheck %s
#include "check.h"

#include <pthread.h>

static int count(void *library) { return ((int (*)(void))dlsym(library, "count_on_device"))(); }

static void *open_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  EXPECT(library);
  return library;
}

static void *open_count_and_close(void *path) {
  for (int i = 0; i < 20; i++) {
    void *library = open_library(path);
    EXPECT(count(library) == 11);
    dlclose(library);
  }
  return NULL;
}

int main(int argc, char **argv) {
  EXPECT(argc == 3 && omp_get_num_devices() == 0);
  void *first = open_library(argv[1]), *second = open_library(argv[2]);
  require_offramp();
  EXPECT(count(first) == 11 && count(first) == 12 && count(second) == 11);

  // Closing a library unmaps its variables, but not what it mapped for others.
  int kept = 5, *counter = dlsym(first, "device_counter");
  ((void (*)(int *))dlsym(first, "map_for_caller"))(&kept);
  EXPECT(*counter == 10 && device_int(counter) == 12);
  dlclose(first);
  EXPECT(!is_present(counter) && device_int(&kept) == 5 && count(second) == 12);
  // CHECK: device 0: these are mapped:
  // CHECK-DAG: 'device_counter', 4 bytes {{.*}} declare target
  // CHECK-DAG: a list item, 4 bytes {{.*}} count 1, hold count 0{{$}}
  ompx_dump_mapping_tables();
  dlclose(second);

  pthread_t other;
  EXPECT(!pthread_create(&other, NULL, open_count_and_close, argv[1]));
  open_count_and_close(argv[2]);
  pthread_join(other, NULL);
  // CHECK-NEXT: done
  fputs("done\n", stderr);
}
