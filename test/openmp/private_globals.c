// The link refuses a construct that clang has left to use the original of a private copy, and no
// other.
// DEFINE: %{cc} = clang %{omp-config} %{omp-flags} %s -o %t
// DEFINE: %{cpu} = -fopenmp-targets=x86_64-pc-linux-gnu
// DEFINE: %{check} = FileCheck --implicit-check-not=offramp-cc: %s
// RUN: not %{cc} %{cpu} -g0 -DINSIDE 2>&1 | %{check}
// RUN: not %{cc} --offload-arch=gfx90a -O0 -DINSIDE 2>&1 | %{check}
// CHECK-DAG: offramp-cc: error: {{.*}}private_globals.c, in 'add_up': {{.*}} use 'total' itself
// CHECK-DAG: offramp-cc: error: {{.*}} in 'count_through': {{.*}} use 'counter' itself
// CHECK-DAG: offramp-cc: error: {{.*}} in 'scribble': {{.*}} use 'scratch' itself
// CHECK-DAG: offramp-cc: error: {{.*}} in 'scribble': {{.*}} use 'row' itself
// CHECK-DAG: offramp-cc: error: {{.*}} in a task: {{.*}} use 'scratch' itself
// CHECK-DAG: offramp-cc: error: {{.*}} in a task: {{.*}} use 'counter' itself

// RUN: %{cc} %{cpu} && %{run} %t
#include "check.h"

long total, scratch, marks, row[2], seen[8];
int counter, limit = 8;
#pragma omp declare target enter(total, scratch, marks, row, seen, counter, limit)

#ifdef INSIDE
#pragma omp begin declare target
#endif
void add_up(int count) {
#pragma omp masked
  total = 1;
#pragma omp barrier
#pragma omp for reduction(+ : total)
  for (int i = 0; i < count; i++)
    total += i;
}

void count_through(void) {
#pragma omp for
  for (counter = 0; counter < 8; counter++)
    seen[counter] = counter;
}

void scribble(void) {
#pragma omp parallel private(scratch) firstprivate(row)
  {
    scratch = 1;
    memset(row, 1, sizeof row);
  }
#pragma omp task private(scratch)
  scratch = 2;
#pragma omp task firstprivate(counter)
  counter = 2;
}

// These are right in either place.
void only_look(void) {
#pragma omp for firstprivate(limit)
  for (int i = 0; i < 8; i++)
    seen[i] += limit;
#pragma omp single
  {
    long total = seen[0];
    seen[0] = total;
  }
#pragma omp single
  total++;
}

// These clauses name local variables that are not used, and are like ones of file scope.
void keep_idle_copies(void) {
  long seen1, idle = 0;
#pragma omp for private(seen1)
  for (int i = 0; i < 8; i++)
    seen[i]++;
#pragma omp single
#pragma omp task firstprivate(idle)
  marks = 1;
}
#ifdef INSIDE
#pragma omp end declare target
#else
#pragma omp declare target enter(add_up, count_through, scribble, only_look, keep_idle_copies)
#endif

int main(void) {
  require_offramp();
#pragma omp target parallel
  {
    add_up(100000);
    count_through();
    scribble();
    only_look();
    keep_idle_copies();
    long idle;
#pragma omp single
#pragma omp task private(idle)
    marks += 2;
  }
#pragma omp target update from(total, scratch, marks, row, seen)
  EXPECT(total == 2 + 100000L * 99999 / 2);
  EXPECT(scratch == 0 && row[1] == 0 && seen[7] == 16 && marks == 3);
}
