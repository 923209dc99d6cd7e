// Constructs are atomic to one another.
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
#include "check.h"

#include <pthread.h>

enum { THREADS = 6, ROUNDS = 300, LENGTH = 20000 };

static int table[LENGTH], other_table[LENGTH], totals[THREADS];
static struct {
  int *data;
} holder = {table};

// The tables come and go all the time, and the threads name them in opposite orders.
static void *share_inputs(void *argument) {
  int thread = (int)(size_t)argument;
  int *a = thread % 2 ? table : other_table, *b = thread % 2 ? other_table : table;
  for (int round = 0; round < ROUNDS; round++) {
    int seen = 0;
#pragma omp target map(to : a[0 : LENGTH], b[0 : LENGTH]) map(from : seen)
    seen = a[LENGTH - 1] + b[LENGTH - 1];
    EXPECT(seen == 2 * (LENGTH - 1));
#pragma omp target map(to : holder, holder.data[0 : LENGTH]) map(from : seen)
    seen = holder.data[round];
    EXPECT(seen == round);
  }
  return NULL;
}

// Whoever leaves last copies everyone's counts back, and whoever comes next must see them.
static void *share_outputs(void *argument) {
  int thread = (int)(size_t)argument;
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target map(totals)
    totals[thread]++;
  }
  return NULL;
}

static void run_threads(void *(*body)(void *)) {
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++)
    EXPECT(!pthread_create(&threads[i], NULL, body, (void *)i));
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
}

int main(void) {
  require_offramp();
  for (int i = 0; i < LENGTH; i++)
    table[i] = other_table[i] = i;
  run_threads(share_inputs);
  EXPECT(!is_present(table) && !is_present(other_table) && !is_present(&holder));
  run_threads(share_outputs);
  for (int i = 0; i < THREADS; i++)
    EXPECT(totals[i] == ROUNDS);
  EXPECT(!is_present(totals));
}
