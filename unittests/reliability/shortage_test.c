// Fails the n-th allocation or thread creation of the runtime, for every n. The runtime's objects
// are linked in, with those functions wrapped.
#include "scenario.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <string.h>

enum { MAX_LIVE = 4096 };

static atomic_long countdown;  // fails the call that takes it to 0
static atomic_bool is_lasting; // and all that follow
static pthread_mutex_t lock;
static void *live[MAX_LIVE]; // guarded by `lock`
static size_t live_count;

static bool fails(void) {
  if (countdown < 0 && is_lasting)
    return true;
  long left = countdown;
  while (left > 0 && !atomic_compare_exchange_weak(&countdown, &left, left > 1 ? left - 1 : -1))
    continue;
  if (left == 1)
    errno = ENOMEM;
  return left == 1;
}

static void *note(void *block) {
  pthread_mutex_lock(&lock);
  MUST(live_count < MAX_LIVE);
  if (block)
    live[live_count++] = block;
  pthread_mutex_unlock(&lock);
  return block;
}

static void forget(const void *block) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < live_count; i++) {
    if (live[i] == block)
      live[i] = live[--live_count];
  }
  pthread_mutex_unlock(&lock);
}

// NOLINTBEGIN(misc-use-internal-linkage): the linker calls these.
#define WRAP(type, name, ...)                                                                      \
  type __real_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) { return fails() ? NULL : note(__real_malloc(size)); }

WRAP(void *, calloc, size_t count, size_t size) {
  return fails() ? NULL : note(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size) {
  if (fails())
    return NULL;
  forget(block);
  return note(__real_realloc(block, size));
}

WRAP(char *, strdup, const char *text) { return fails() ? NULL : note(__real_strdup(text)); }

// Not counted as live: the table of handles is kept for the life of the process.
WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
  return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

WRAP(int, posix_memalign, void **out_block, size_t alignment, size_t size) {
  int error = fails() ? ENOMEM : __real_posix_memalign(out_block, alignment, size);
  if (!error)
    note(*out_block);
  return error;
}

WRAP(void, free, void *block) {
  forget(block);
  __real_free(block);
}

WRAP(void *, tsearch, const void *key, void **root, __compar_fn_t compare) {
  return !tfind(key, root, compare) && fails() ? NULL : __real_tsearch(key, root, compare);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument) {
  return fails() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}
// NOLINTEND(misc-use-internal-linkage)

static ol_result_t result;
static size_t device_count;

static void *run(void *unused) {
  result = run_scenario(&device_count);
  return unused;
}

// On a thread of its own, so that what the runtime keeps for each thread is freed too.
static void run_and_check_for_leaks(void) {
  pthread_t thread;
  MUST(!__real_pthread_create(&thread, NULL, run, NULL));
  pthread_join(thread, NULL);
  MUST(live_count == 0);
}

int main(void) {
  run_and_check_for_leaks();
  OK(result);
  size_t all_devices = device_count, errors = 0;
  long n = 1;
  for (bool was_reached = true; was_reached; n++) {
    // Once only that call, and once every call from then on.
    for (int pass = 0; pass < 2; pass++) {
      snprintf(failure_context, sizeof failure_context, "Call %ld failed, in pass %d.", n, pass);
      is_lasting = pass;
      countdown = n;
      run_and_check_for_leaks();
      was_reached = atomic_exchange(&countdown, 0) < 0;
      if (result)
        FAILS(OUT_OF_RESOURCES, result);
      errors += result != OL_SUCCESS;
    }
  }
  run_and_check_for_leaks();
  OK(result);
  MUST(device_count == all_devices && errors > 50);
  printf("Failed each of %ld calls on %zu devices; %zu runs gave an error.\n", n - 2, all_devices,
         errors);
  return 0;
}
