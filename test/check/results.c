// OFFRAMP_CHECK=1 keeps a result from the host until that asks for it, and correct code beside a
// kernel gets no report. results-reported.test has the reports, which need watchpoints.
// RUN: %client -g -pthread %s -o %t
// RUN: offramp-cc --arch=host %S/Inputs/plain_kernels.c -o %t.host
// RUN: env OFFRAMP_CHECK=1 %t %t.host right 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 %t %t.host wrong 2>&1 | FileCheck %s --check-prefix=OLD
// RUN: %if amdgpu-sim %{ offramp-cc --arch=gfx90a %S/Inputs/plain_kernels.c -o %t.amd %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 amdgpu-sim %t %t.amd right 2>&1 | count 0 %}
#include "Inputs/cases.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { COUNT = 1000, SIZE = COUNT * sizeof(unsigned), OLD = 5, GIVEN = 7 };

static ol_queue_handle_t queue, other_queue;
static unsigned *in, *out, *on_device;

static void launch(const char *name, void *to, const void *from, unsigned count) {
  struct {
    const void *out, *in;
    unsigned count;
  } arguments = {to, from, count};
  unsigned items = strcmp(name, "twice") == 0 ? 64 : 1;
  MUST(launch_with(
      queue, name, &arguments, sizeof arguments,
      (ol_kernel_launch_size_args_t){1, {items > 1 ? count / 64 + 1 : 1, 1, 1}, {items, 1, 1}, 0}));
}

// The mistake: a sleep, in which the work would finish, stands in for the sync.
static void wait_for_queue(void) {
  if (is_wrong)
    usleep(50000);
  else
    MUST(olSyncQueue(queue));
}

static void expect(unsigned value, unsigned wanted) {
  if (value != wanted)
    fprintf(stderr, "got %u\n", value);
}

static void finish(void) {
  show(olSyncQueue(queue));
  for (size_t i = 0; i < COUNT; i++)
    out[i] = OLD;
}

//===-- Mistakes ----------------------------------------------------------------------------===//

// CHECK-LABEL: case managed_memory
// CHECK: offramp: race: host code at {{.*}} touches a result of kernel 'twice', which nothing has waited for; it is offset 0 of a MANAGED allocation of 4000 bytes
// CHECK-NEXT: fails: race
// OLD-LABEL: case managed_memory
// OLD-NEXT: got 5
static void managed_memory(void) {
  launch("twice", out, in, COUNT);
  wait_for_queue();
  // LINE: results.c:[[@LINE+1]]
  expect(out[0], 2 * GIVEN);
  finish();
}

// CHECK-LABEL: case host_memory
// CHECK: offramp: race: {{.*}} kernel 'twice', {{.*}} offset 3996 of a HOST allocation
// CHECK-NEXT: fails: race
static void host_memory(void) {
  unsigned *block = allocate(OL_ALLOC_TYPE_HOST, SIZE);
  launch("twice", block, in, COUNT);
  MUST(is_wrong ? olSyncQueue(other_queue) : olSyncQueue(queue));
  expect(block[COUNT - 1], 2 * GIVEN);
  finish();
  MUST(olMemFree(block));
}

// CHECK-LABEL: case registered_memory
// CHECK: offramp: race: {{.*}} kernel 'twice', {{.*}} it is ordinary memory
// CHECK-NEXT: fails: race
static void registered_memory(void) {
  unsigned *pages = aligned_alloc(4096, 4096), *given;
  pages[0] = OLD;
  MUST(olMemRegister(device, pages, 4096, 0, (void **)&given));
  launch("twice", given, in, COUNT);
  wait_for_queue();
  expect(pages[0], 2 * GIVEN);
  finish();
  MUST(olMemUnregister(device, pages));
  free(pages);
}

// CHECK-LABEL: case sum_of_floats
// CHECK: offramp: race: {{.*}} kernel 'add_float'
// CHECK-NEXT: fails: race
static void sum_of_floats(void) {
  launch("add_float", out, in, 1);
  wait_for_queue();
  expect(out[0] != OLD, true);
  finish();
}

// CHECK-LABEL: case copy_to_the_stack
// CHECK: offramp: race: {{.*}} touches a result of a copy or fill of 4 bytes {{.*}} it is ordinary memory
// CHECK-NEXT: fails: race
// OLD-LABEL: case copy_to_the_stack
// OLD-NEXT: got 5
static void copy_to_the_stack(void) {
  unsigned result = OLD;
  MUST(olMemcpy(queue, &result, host, on_device, device, sizeof result));
  wait_for_queue();
  expect(result, GIVEN);
  finish();
}

// The place is that of the C library's caller.
// CHECK-LABEL: case copy_to_the_heap
// CHECK: offramp: race: {{.*}} a copy or fill of 4000 bytes
// CHECK-NEXT: fails: race
static void copy_to_the_heap(void) {
  unsigned *result = calloc(1, SIZE);
  volatile size_t size = SIZE;
  MUST(olMemcpy(queue, result, host, on_device, device, SIZE));
  wait_for_queue();
  // LINE: results.c:[[@LINE+1]]
  expect(memcmp(result, in, size), 0);
  finish();
  free(result);
}

// CHECK-LABEL: case earlier_event
// CHECK: offramp: race: {{.*}} kernel 'twice', {{.*}} offset 2000 of
// CHECK-NEXT: fails: race
static void earlier_event(void) {
  ol_event_handle_t events[2];
  for (size_t i = 0; i < 2; i++) {
    launch("twice", out + i * COUNT / 2, in, COUNT / 2);
    MUST(olCreateEvent(queue, &events[i]));
  }
  MUST(olSyncEvent(events[!is_wrong]));
  expect(out[0], 2 * GIVEN);
  expect(out[COUNT / 2], 2 * GIVEN);
  finish();
  MUST(olDestroyEvent(events[0]));
  MUST(olDestroyEvent(events[1]));
}

// Having used other bytes, and so ended the pause, the program still has not waited.
// CHECK-LABEL: case when_it_has_finished
// CHECK-NEXT: offramp: race: {{.*}} kernel 'twice', {{.*}} offset 0 of
// CHECK-NEXT: fails: race
static void when_it_has_finished(void) {
  launch("twice", out, in, COUNT / 4);
  expect(out[COUNT - 1], OLD);
  MUST(olSyncQueue(other_queue));
  wait_for_queue();
  expect(out[0], 2 * GIVEN);
  finish();
}

// No report is certain for a word that is not watched, or for a count that the host may be meant to
// see grow. But the result is not there.
// CHECK-LABEL: case only_old
// OLD-LABEL: case only_old
// OLD-NEXT: got 5
// OLD-NEXT: got 5
static void only_old(void) {
  launch("twice", out, in, COUNT);
  wait_for_queue();
  expect(out[123], 2 * GIVEN);
  finish();
  launch("count_up", out, in, 1);
  wait_for_queue();
  expect(out[0], OLD + 1);
  finish();
}

//===-- Correct code ------------------------------------------------------------------------===//

static void inputs_and_other_bytes(void) {
  launch("twice", out + 1, in, COUNT / 4);
  for (size_t i = 0; i < COUNT; i++) {
    expect(in[i], GIVEN);
    if (i == 0 || i > COUNT / 4)
      expect(out[i]++, OLD);
  }
  finish();
  // A neighbour within a word, and bytes that only a later kernel writes.
  launch("set_byte", out, in, 0);
  expect(((unsigned char *)out)[1] + out[COUNT - 1], OLD);
  launch("twice", out, in, COUNT);
  finish();
}

static void system_calls_and_strings(void) {
  struct {
    _Alignas(64) char text[8];
    unsigned result;
  } beside = {"text"};
  const char *volatile text = beside.text;
  int ends[2];
  expect(pipe(ends), 0);
  launch("twice", out, in, COUNT / 4);
  MUST(olMemcpy(queue, &beside.result, host, on_device, device, sizeof beside.result));
  expect(write(ends[1], text, strlen(text)), 4);
  expect(read(ends[0], out + COUNT - 1, 4), 4);
  finish();
  close(ends[0]);
  close(ends[1]);
}

static void flags(void) {
  unsigned *words = allocate(OL_ALLOC_TYPE_HOST, 4 * sizeof *words);
  memset(words, 0, 4 * sizeof *words);
  launch("twice", out, in, COUNT);
  launch("shake_hands", words, words + 1, 3);
  while (!__atomic_load_n(words, __ATOMIC_ACQUIRE))
    continue;
  expect(words[3] + out[0], 42 + 2 * GIVEN);
  __atomic_store_n(words + 1, 1, __ATOMIC_RELEASE);
  finish();

  launch("twice", out, in, COUNT);
  MUST(olMemFill(queue, words + 2, sizeof *words, &(unsigned){1}, sizeof *words));
  while (!__atomic_load_n(words + 2, __ATOMIC_ACQUIRE))
    continue;
  expect(out[0], 2 * GIVEN);
  finish();
  MUST(olMemFree(words));
}

static void await(void *semaphore) { sem_wait(semaphore); }

static void behind_a_host_function(void) {
  sem_t go;
  sem_init(&go, 0, 0);
  unsigned result[4] = {OLD};
  MUST(olLaunchHostFunction(queue, await, &go));
  launch("twice", out, in, COUNT);
  MUST(olMemcpy(queue, result, host, on_device, device, sizeof result));
  expect(result[0] + out[0], 2 * OLD);
  sem_post(&go);
  finish();
}

static void check_and_post(void *semaphore) {
  expect(out[0], 2 * GIVEN);
  sem_post(semaphore);
}

static void on_complete(ol_event_handle_t event, ol_event_status_t status, void *semaphore) {
  check_and_post(semaphore);
}

static void *sync_and_post(void *semaphore) {
  MUST(olSyncQueue(queue));
  check_and_post(semaphore);
  return NULL;
}

static void other_ways_to_wait(void) {
  enum { FUNCTION, CALLBACK, THREAD, QUERY, EVENT_QUERY, OTHER_QUEUE, WAYS };
  sem_t done;
  sem_init(&done, 0, 0);
  for (int way = 0; way < WAYS; way++) {
    ol_event_handle_t event;
    pthread_t thread;
    launch("twice", out, in, COUNT);
    MUST(olCreateEvent(queue, &event));
    if (way == FUNCTION)
      MUST(olLaunchHostFunction(queue, check_and_post, &done));
    if (way == CALLBACK)
      MUST(olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, on_complete, &done));
    if (way == THREAD)
      expect(pthread_create(&thread, NULL, sync_and_post, &done) || pthread_detach(thread), 0);
    if (way <= THREAD)
      sem_wait(&done);
    for (bool is_done = false; way == QUERY && !is_done;)
      MUST(olQueryQueue(queue, &is_done));
    for (bool is_done = false; way == EVENT_QUERY && !is_done;)
      MUST(olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, sizeof is_done, &is_done));
    if (way == OTHER_QUEUE) {
      MUST(olWaitEvents(other_queue, &event, 1));
      MUST(olSyncQueue(other_queue));
    }
    expect(out[0] + out[COUNT - 1], 4 * GIVEN);
    finish();
    MUST(olDestroyEvent(event));
  }
}

int main(int count, char **arguments) {
  start(arguments);
  // None of this raises a signal.
  signal(SIGSEGV, SIG_DFL);
  MUST(olCreateQueue(device, &queue));
  MUST(olCreateQueue(device, &other_queue));
  in = allocate(OL_ALLOC_TYPE_MANAGED, SIZE);
  out = allocate(OL_ALLOC_TYPE_MANAGED, SIZE);
  on_device = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  MUST(olMemFill(NULL, in, sizeof *in, &(unsigned){GIVEN}, SIZE));
  MUST(olMemFill(NULL, on_device, sizeof *in, &(unsigned){GIVEN}, SIZE));
  finish();
  if (count > 3) {
    launch("twice", out, in, COUNT);
    if (out[0] == OLD && strcmp(arguments[3], "abort") == 0)
      abort();
    return 0;
  }
  RUN_CASE(managed_memory);
  RUN_CASE(host_memory);
  RUN_CASE(registered_memory);
  RUN_CASE(sum_of_floats);
  RUN_CASE(copy_to_the_stack);
  RUN_CASE(copy_to_the_heap);
  RUN_CASE(earlier_event);
  RUN_CASE(when_it_has_finished);
  RUN_CASE(only_old);
  if (!is_wrong) {
    inputs_and_other_bytes();
    system_calls_and_strings();
    flags();
    behind_a_host_function();
    other_ways_to_wait();
  }
  MUST(olMemFree(in));
  MUST(olMemFree(out));
  MUST(olMemFree(on_device));
  MUST(olDestroyQueue(queue));
  MUST(olDestroyQueue(other_queue));
  MUST(olDestroyProgram(program));
  MUST(olShutDown());
}
