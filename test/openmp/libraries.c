// Shared libraries come and go, in a program that has no image of its own.
// RUN: %{omp-cc} -shared -fPIC %S/Inputs/counter_library.c -o %t-first.so
// RUN: cp %t-first.so %t-second.so
// RUN: %{omp-cc} -shared -fPIC %S/Inputs/counter_library.c -DCOUNTS_AT_START -o %t-eager.so
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: timeout 60 %{run} %t %t-first.so %t-second.so %t-eager.so 2>&1 | FileCheck %s
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>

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

static atomic_bool is_done;

static void *use_the_device(void *unused) {
  while (!is_done)
    EXPECT(!is_present(&is_done));
  return unused;
}

// The constructor holds the dynamic loader's lock, which the other thread needs to load an image.
static void a_constructor_offloads_beside_another_thread(const char *quiet, const char *eager) {
  pthread_t other;
  EXPECT(!pthread_create(&other, NULL, use_the_device, NULL));
  for (int i = 0; i < 5; i++) {
    void *first = open_library(quiet), *second = open_library(eager);
    EXPECT(count(second) == 12 && count(first) == 11);
    dlclose(first);
    dlclose(second);
  }
  is_done = 1;
  pthread_join(other, NULL);
}

int main(int argc, char **argv) {
  EXPECT(argc == 4 && omp_get_num_devices() == 0);
  void *first = open_library(argv[1]), *second = open_library(argv[2]);
  require_offramp();
  EXPECT(count(first) == 11);
  EXPECT(count(first) == 12 && count(second) == 11);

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
  a_constructor_offloads_beside_another_thread(argv[1], argv[3]);
  // CHECK-NEXT: done
  fputs("done\n", stderr);
}
