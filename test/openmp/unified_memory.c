// With unified shared memory only `close` makes a copy.
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
#include "check.h"

#pragma omp requires unified_shared_memory

int entered = 1, linked = 2;
#pragma omp declare target enter(entered) link(linked)

static int sum_globals(void) { return entered++ + linked++; }

static void mappings_are_counted(void) {
  int a[8] = {7}, seen = 0;
  EXPECT(!is_present(a));
#pragma omp target enter data map(to : a[0 : 4])
#pragma omp target enter data map(to : a[0 : 4])
  EXPECT(mapped(&a[1]) == &a[1] && !is_present(&a[4]));
#pragma omp target map(present, close, alloc : a[0 : 4]) map(from : seen)
  seen = a[0]++;
  EXPECT(seen == 7 && a[0] == 8);
#pragma omp target map(a[2 : 6])
  a[7] = 1;
#pragma omp target exit data map(from : a[0 : 4])
  EXPECT(a[7] == 1 && is_present(a));
#pragma omp target exit data map(from : a[0 : 4])
  EXPECT(!is_present(a));
}

static void a_shared_pointer_keeps_its_object_in_place(void) {
  int value = 1;
  struct {
    int *data;
  } holder = {&value};
#pragma omp target data map(holder)
#pragma omp target map(close, tofrom : holder.data[0 : 1])
  holder.data[0]++;
  EXPECT(value == 2 && holder.data == &value);
}

int main(int argc, char **argv) {
  require_offramp();
  // RUN: not --crash %{run} %t absent 2>&1 | FileCheck %s
  // CHECK: error: 'argv[0:1]', 8 bytes {{.*}} is not present
  if (argc > 1) {
#pragma omp target update to(present : argv[0 : 1])
  }
  mappings_are_counted();
  a_shared_pointer_keeps_its_object_in_place();
  int a[2] = {0}, is_initial = 1;
  struct {
    int *data;
  } holder = {a};
  EXPECT(omp_target_is_accessible(a, sizeof a, 0));
  entered = 10;
#pragma omp target map(present, to : entered) map(to : a, holder, is_initial)
  {
    holder.data[0] = sum_globals();
    is_initial = omp_is_initial_device();
  }
  EXPECT(!is_initial && a[0] == 12 && entered == 11 && linked == 3);

#pragma omp target map(close, to : a)
  a[0] = 0;
  EXPECT(a[0] == 12);
#pragma omp target data map(close, tofrom : a)
  {
#pragma omp target
    a[1] = 7;
    EXPECT(a[1] == 0);
  }
  EXPECT(a[1] == 7);
}
