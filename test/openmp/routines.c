// The device memory routines, also when they are misused.
// RUN: %{omp-cc} %s -o %t
// libomp leaks in a hard pause.
// RUN: echo leak:libomp.so > %t.leaks
// It frees a block twice, which the checking mode would report too.
// RUN: %{run} %{archer} LSAN_OPTIONS=suppressions=%t.leaks OFFRAMP_CHECK_IGNORE=freed \
// RUN:   %t 2>&1 | FileCheck --implicit-check-not=offramp: %s
#include "check.h"

#include <limits.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *address, int device);
void llvm_omp_target_free_shared(void *address, int device);
void *llvm_omp_target_lock_mem(void *address, size_t size, int device);
void llvm_omp_target_unlock_mem(void *address, int device);

static int device, host;

static void memory_is_set_and_copied(void) {
  char text[9] = {0}, *a = omp_target_alloc(8, device), *b = omp_target_alloc(8, -1);
  EXPECT(a && b && !omp_target_alloc(0, device) && !omp_target_alloc((size_t)1 << 60, device));
  EXPECT(omp_target_memset(a, '.', 8, device) == a && omp_target_memset(b, '-', 8, host) == b);
  EXPECT(!omp_target_memcpy(a, "abcd", 2, 1, 2, device, host));
  EXPECT(!omp_target_memcpy(a, a, 2, 5, 1, device, device));
  EXPECT(!omp_target_memcpy(b, a, 7, 0, 0, host, device));
  EXPECT(!omp_target_memcpy(text, b, 8, 0, 0, host, host));
  EXPECT(!strcmp(text, ".cd..cd-"));

  // CHECK: offramp: warning: omp_target_memcpy: 9 bytes at offset 0 leave an allocation of 8 bytes
  EXPECT(omp_target_memcpy(text, a, 9, 0, 0, host, device));
  // CHECK: offramp: warning: omp_target_memcpy: the source or the destination is NULL
  EXPECT(omp_target_memcpy(a, NULL, 1, 0, 0, device, host));
  // CHECK: offramp: warning: omp_target_alloc: there is no device 99; the numbers are 0 to
  EXPECT(!omp_target_alloc(1, 99));
  // CHECK: offramp: warning: omp_target_memset_async: the list of depend objects is NULL
  EXPECT(!omp_target_memset_async(a, 0, 1, device, 1, NULL));
  // CHECK: offramp: warning: omp_target_memset: the destination is NULL
  EXPECT(!omp_target_memset(NULL, 0, 1, device));
  // An allocation of no bytes is NULL, and may be used for no bytes.
  EXPECT(!omp_target_memcpy(NULL, text, 0, 0, 0, device, host));
  EXPECT(!omp_target_memcpy_async(NULL, text, 0, 0, 0, device, host, 0, NULL));
  EXPECT(!omp_target_memset(NULL, 0, 0, device));
#pragma omp taskwait
  omp_target_free(a, device);
  omp_target_free(b, host);
  // CHECK: offramp: warning: omp_target_free:
  omp_target_free(a, device);
}

static void rectangles_are_copied(void) {
  int from[3][4][5], to[2][3][4] = {{{0}}}, *middle = omp_target_alloc(sizeof from, device);
  for (int i = 0; i < 60; i++)
    from[i / 20][i / 5 % 4][i % 5] = i;
  size_t volume[] = {2, 2, 3}, from_sizes[] = {3, 4, 5}, to_sizes[] = {2, 3, 4};
  size_t from_offsets[] = {1, 2, 1}, zeros[] = {0, 0, 0}, to_offsets[] = {0, 1, 1};
  EXPECT(!omp_target_memcpy_rect(middle, from, sizeof(int), 3, volume, zeros, from_offsets,
                                 from_sizes, from_sizes, device, host));
  EXPECT(!omp_target_memcpy_rect(to, middle, sizeof(int), 3, volume, to_offsets, zeros, to_sizes,
                                 from_sizes, host, device));
  for (int i = 0; i < 24; i++) {
    int x = i / 12, y = i / 4 % 3, z = i % 4;
    EXPECT(to[x][y][z] == (y && z ? from[x + 1][y + 1][z] : 0));
  }
  EXPECT(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, host, device) ==
         INT_MAX);
  // CHECK: offramp: warning: omp_target_memcpy_rect: the volume at its offsets does not fit
  EXPECT(omp_target_memcpy_rect(to, middle, sizeof(int), 3, volume, from_offsets, zeros, to_sizes,
                                from_sizes, host, device));
  // CHECK: offramp: warning: omp_target_memcpy_rect: it needs an element size
  EXPECT(omp_target_memcpy_rect(to, middle, sizeof(int), 0, volume, zeros, zeros, to_sizes,
                                from_sizes, host, device));
  omp_target_free(middle, device);
}

static void associations_last_until_they_are_undone(void) {
  int a[2] = {1, 2}, *memory = omp_target_alloc(4 * sizeof(int), device);
  EXPECT(!omp_target_associate_ptr(a, memory, sizeof a, sizeof a, device));
  EXPECT(!omp_target_associate_ptr(a, memory, sizeof a, sizeof a, device));
  EXPECT(mapped(&a[1]) == memory + 3);
  // CHECK: offramp: warning: omp_target_associate_ptr: 8 bytes at {{.*}} overlap {{.*}} from omp_
  EXPECT(omp_target_associate_ptr(a, memory, sizeof a, 0, device));
  // CHECK: offramp: warning: omp_target_associate_ptr: it needs two pointers
  EXPECT(omp_target_associate_ptr(a, memory, sizeof a, 0, host));
#pragma omp target update to(a)
#pragma omp target map(a)
  a[1]++;
#pragma omp target exit data map(delete : a)
  EXPECT(a[1] == 2 && device_int(&a[1]) == 3);
  // CHECK: offramp: warning: omp_target_disassociate_ptr: {{.*}} is held by a construct
#pragma omp target data map(ompx_hold, alloc : a)
  EXPECT(omp_target_disassociate_ptr(a, device));
  EXPECT(!omp_target_disassociate_ptr(a, device) && !is_present(a));
  // CHECK: offramp: warning: omp_target_disassociate_ptr: {{.*}} was not given to
#pragma omp target data map(a)
  EXPECT(omp_target_disassociate_ptr(a, device));
  // CHECK: offramp: warning: omp_target_disassociate_ptr: the initial device has no associations
  EXPECT(omp_target_disassociate_ptr(a, host));
  omp_target_free(memory, device);
}

static void host_and_shared_memory_are_reached_by_both(void) {
  int *pinned = llvm_omp_target_alloc_host(sizeof(int), device);
  int *shared = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  EXPECT(omp_target_is_accessible(pinned, sizeof(int), device));
  EXPECT(omp_target_is_accessible(shared, sizeof(int), device));
  *pinned = 4;
#pragma omp target is_device_ptr(pinned, shared)
  *shared = *pinned + 1;
  EXPECT(*shared == 5);
  llvm_omp_target_free_host(pinned, device);
  omp_free(shared, llvm_omp_target_shared_mem_alloc);

  static int locked[1024] = {6};
  EXPECT(llvm_omp_target_lock_mem(locked, sizeof locked, device));
#pragma omp target map(locked)
  locked[0]++;
  llvm_omp_target_unlock_mem(locked, device);
  EXPECT(locked[0] == 7);
}

static void devices_have_uids(void) {
  for (int number = 0; number <= host; number++)
    EXPECT(omp_get_device_from_uid(omp_get_uid_from_device(number)) == number);
  EXPECT(omp_get_device_from_uid("no such device") == omp_invalid_device);
  EXPECT(!omp_get_uid_from_device(omp_invalid_device));
}

int generation = 1;
#pragma omp declare target enter(generation)

static void only_a_hard_pause_loses_data(void) {
  int a = 1;
#pragma omp target enter data map(to : a)
#pragma omp target
  generation++;
  EXPECT(!omp_pause_resource(omp_pause_soft, device));
  EXPECT(device_int(&a) == 1 && device_int(&generation) == 2);
  EXPECT(!omp_pause_resource(omp_pause_hard, device));
  EXPECT(!is_present(&a));
#pragma omp target map(from : a)
  a = 10 * generation;
  EXPECT(a == 10);

#pragma omp target enter data map(to : a)
  EXPECT(!omp_pause_resource(omp_pause_hard, -1) && is_present(&a));
  // libomp refuses to pause again until it has been used.
#pragma omp parallel num_threads(2)
  EXPECT(is_present(&a));
  EXPECT(!omp_pause_resource_all(omp_pause_hard));
  EXPECT(!is_present(&a));
}

int main(void) {
  require_offramp();
  device = omp_get_default_device();
  host = omp_get_initial_device();
  memory_is_set_and_copied();
  rectangles_are_copied();
  associations_last_until_they_are_undone();
  host_and_shared_memory_are_reached_by_both();
  devices_have_uids();
  only_a_hard_pause_loses_data();
  // CHECK: done
  fputs("done\n", stderr);
}
