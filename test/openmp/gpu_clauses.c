// The clauses copyprivate and detach on a GPU, in kernels of both modes.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t
// RUN: %{run} amdgpu-sim %t
#include "check.h"

#pragma omp begin declare target
int wrong_line;
#define HOLDS(condition) ((condition) ? (void)0 : (void)(wrong_line = __LINE__))

__attribute__((noinline)) static void broadcast(int seed) {
  char letter = 0;
  double row[40] = {0};
  long reachable = 0, *volatile pointer = &reachable;
  for (int round = seed; round < seed + 2; round++) {
#pragma omp single copyprivate(letter, row, reachable)
    {
      letter = (char)round;
      row[0] = row[39] = round;
      *pointer = round;
    }
    HOLDS(letter == round && row[0] == round && row[39] == round && reachable == round);
  }
}

// The second task must wait, though the one that fulfils the event is made after it.
__attribute__((noinline)) static void wait_for_event(void) {
  omp_event_handle_t event = 0;
  int value = 0, is_fulfilled = 0, seen = 0, other = 0;
#pragma omp task detach(event) depend(out : value) shared(value)
  value = 1;
#pragma omp task depend(inout : value) shared(value, is_fulfilled)
  value += is_fulfilled;
#pragma omp task depend(in : value) shared(value, seen)
  seen = value;
#pragma omp task depend(out : other) shared(is_fulfilled)
  {
    // This waits only for the task's own children.
#pragma omp taskwait
    is_fulfilled = 1;
    omp_fulfill_event(event);
  }
#pragma omp taskwait
  HOLDS(seen == 2);
}

// Another thread fulfils the event, and the end of the region runs the task that waits for it.
static omp_event_handle_t shared_event;
static int is_ready, saw_ready;

__attribute__((noinline)) static void hand_over_event(void) {
  if (omp_get_thread_num() == 0) {
    omp_event_handle_t event = 0;
    is_ready = saw_ready = 0;
#pragma omp task detach(event) depend(out : is_ready)
    {
    }
#pragma omp task depend(in : is_ready)
    saw_ready = is_ready;
    shared_event = event;
  }
  // A barrier would wait for the event, so the other thread polls.
  for (int is_done = omp_get_thread_num() != omp_get_num_threads() - 1; !is_done;) {
    omp_event_handle_t event = 0;
#pragma omp atomic read seq_cst
    event = shared_event;
    if (event) {
      shared_event = 0;
      is_ready = is_done = 1;
      omp_fulfill_event(event);
    }
  }
}

static void use_clauses(void) {
  broadcast(omp_get_num_threads());
  if (omp_get_thread_num() < 2)
    wait_for_event();
#pragma omp barrier
  hand_over_event();
}
#pragma omp end declare target

int main(void) {
  require_offramp();
#pragma omp target parallel num_threads(70)
  use_clauses();
#pragma omp target
  {
    HOLDS(saw_ready);
    use_clauses();
#pragma omp taskwait
    HOLDS(saw_ready);
#pragma omp parallel num_threads(70)
    use_clauses();
    HOLDS(saw_ready);
  }
#pragma omp target update from(wrong_line)
  if (wrong_line)
    check_failed(__FILE__, wrong_line, "on the device");
}
