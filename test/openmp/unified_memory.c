// With unified shared memory only `close` makes a copy.
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
#include "check.h"

#pragma omp requires unified_shared_memory

int entered = 1, linked = 2;
#pragma omp declare target enter(entered) link(linked)

static int sum_globals(void) { return entered++ + linked++; }

int main(void) {
  require_offramp();
  int a[2] = {0}, is_initial = 1;
  struct {
    int *data;
  } holder = {a};
  EXPECT(omp_target_is_accessible(a, sizeof a, 0));
  entered = 10;
#pragma omp target map(present, to : a) map(to : holder, is_initial)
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
