// Usage: offramp-conformance [PATTERN [BACKEND]]
// Runs the tests whose names match the shell pattern, on the devices of one backend or of all.
#include "harness.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TESTS = 1024, MAX_DEVICES = 32, MAX_CLEANUPS = 4096, PATIENCE_SECONDS = 120 };

ol_device_handle_t device, host, devices[MAX_DEVICES];
ol_platform_backend_t backend;
ol_queue_handle_t queue;
size_t device_count;

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;
static ol_program_handle_t programs[MAX_DEVICES];
static struct leftovers {
  void *items[MAX_CLEANUPS];
  size_t count;
} allocations, buffers, gates;

static void *remember(struct leftovers *list, void *item) {
  assert_non_null(item);
  assert_in_range(list->count, 0, MAX_CLEANUPS - 1);
  return list->items[list->count++] = item;
}

static int set_up(void **state) {
  (void)state;
  OK(olCreateQueue(device, &queue));
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  for (size_t i = 0; i < gates.count; i++)
    open_gate(gates.items[i]);
  ol_result_t failure = olSyncQueue(queue);
  OK(olDestroyQueue(queue));
  while (allocations.count)
    OK(olMemFree(allocations.items[--allocations.count]));
  while (buffers.count)
    free(buffers.items[--buffers.count]);
  gates.count = 0;
  OK(failure);
  return 0;
}

void add_test(const char *name, CMUnitTestFunction test) {
  tests[test_count++] = (struct CMUnitTest){name, test, set_up, tear_down, NULL};
}

void check_result(ol_result_t result, ol_errc_t code, const char *text, const char *call,
                  const char *file, int line) {
  if (result ? result->Code == code && text && strstr(result->Details, text) : !code)
    return;
  // The stand-in CUDA driver knows only the basic kernels.
  if (result && result->Code == OL_ERRC_UNSUPPORTED &&
      strstr(result->Details, "the stand-in does not run"))
    SKIP("%s", result->Details);
  print_error("%s\n  gave %d (%s)\n  and not %d (%s)\n", call, result ? result->Code : 0,
              result ? result->Details : "success", code, text ? text : "success");
  _fail(file, line);
}

void skip_in_checking_mode(void) {
  const char *setting = getenv("OFFRAMP_CHECK");
  if (setting && strcmp(setting, "1") == 0)
    SKIP("OFFRAMP_CHECK=1 makes blocks larger, and delays their reuse");
}

void *allocate(ol_alloc_type_t type, size_t size) {
  void *address = NULL;
  OK(olMemAlloc(device, type, size, &address));
  return remember(&allocations, address);
}

const void *read_test_file(const char *name, size_t *out_size) {
  char self[PATH_MAX], path[2 * PATH_MAX];
  assert_non_null(realpath("/proc/self/exe", self));
  snprintf(path, sizeof path, "%s/%s", dirname(self), name);
  FILE *file = fopen(path, "rb");
  if (!file) {
    fail_msg("%s: %s", path, strerror(errno));
    return NULL;
  }
  fseek(file, 0, SEEK_END);
  *out_size = (size_t)ftell(file);
  fseek(file, 0, SEEK_SET);
  void *bytes = remember(&buffers, malloc(*out_size));
  assert_int_equal(fread(bytes, 1, *out_size, file), *out_size);
  fclose(file);
  return bytes;
}

ol_program_handle_t load_kernels(ol_device_handle_t on) {
  size_t size = 0;
  const void *file = read_test_file("offramp-conformance.bin", &size);
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(on, file, size, &program));
  return program;
}

ol_symbol_handle_t kernel_on(ol_device_handle_t on, const char *name) {
  size_t index = 0;
  while (index < device_count && devices[index] != on)
    index++;
  assert_in_range(index, 0, device_count - 1);
  if (!programs[index])
    programs[index] = load_kernels(on);
  ol_symbol_handle_t symbol = NULL;
  OK(olGetSymbol(programs[index], name, OL_SYMBOL_KIND_KERNEL, &symbol));
  return symbol;
}

static void wait_at_gate(void *argument) {
  struct gate *gate = argument;
  sem_post(&gate->entered);
  while (sem_wait(&gate->opened) != 0)
    continue;
}

struct gate *block_queue(ol_queue_handle_t blocked) {
  // Never reused: a destroyed queue may reach its gate after the test.
  static struct gate all[16 * MAX_CLEANUPS];
  static size_t used;
  assert_in_range(used, 0, sizeof all / sizeof *all - 1);
  struct gate *gate = remember(&gates, &all[used++]);
  sem_init(&gate->entered, 0, 0);
  sem_init(&gate->opened, 0, 0);
  OK(olLaunchHostFunction(blocked, wait_at_gate, gate));
  return gate;
}

void open_gate(struct gate *gate) { sem_post(&gate->opened); }

void await(sem_t *semaphore) {
  struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
  while (sem_timedwait(semaphore, &deadline) != 0)
    assert_int_equal(errno, EINTR);
}

struct runner {
  pthread_t thread;
  pthread_barrier_t *start;
  const char *(*body)(size_t, void *);
  size_t index;
  void *argument;
};

static void *run_body(void *argument) {
  struct runner *runner = argument;
  pthread_barrier_wait(runner->start);
  return (void *)runner->body(runner->index, runner->argument);
}

void on_threads(size_t count, const char *(*body)(size_t, void *), void *argument) {
  struct runner runners[count];
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, (unsigned)count);
  for (size_t i = 0; i < count; i++) {
    runners[i] = (struct runner){.start = &start, .body = body, .index = i, .argument = argument};
    assert_int_equal(pthread_create(&runners[i].thread, NULL, run_body, &runners[i]), 0);
  }
  const char *first_problem = NULL;
  for (size_t i = 0; i < count; i++) {
    void *problem = NULL;
    pthread_join(runners[i].thread, &problem);
    first_problem = first_problem ? first_problem : problem;
  }
  pthread_barrier_destroy(&start);
  if (first_problem)
    fail_msg("on a thread: %s", first_problem);
}

static bool add_device(ol_device_handle_t found, void *argument) {
  (void)argument;
  host = devices[device_count++] = found;
  return device_count < MAX_DEVICES;
}

// Takes a pattern of tests, a backend and the index of one of its devices, each optional.
int main(int argc, char **argv) {
  size_t selected = 0;
  for (size_t i = 0; i < test_count; i++) {
    if (argc < 2 || fnmatch(argv[1], tests[i].name, 0) == 0)
      tests[selected++] = tests[i];
  }
  OK(olInit());
  OK(olIterateDevices(add_device, NULL));

  int failures = 0, devices_tested = 0;
  long devices_of_backend = 0;
  for (size_t i = 0; i < device_count && selected; i++) {
    device = devices[i];
    ol_platform_handle_t platform =
        INFO(ol_platform_handle_t, olGetDeviceInfo, device, OL_DEVICE_INFO_PLATFORM);
    backend = INFO(ol_platform_backend_t, olGetPlatformInfo, platform, OL_PLATFORM_INFO_BACKEND);
    char platform_name[64], name[256];
    OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_NAME, sizeof platform_name, platform_name));
    OK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
    if (argc > 2 && strcasecmp(argv[2], platform_name) != 0)
      continue;
    if (argc > 3 && devices_of_backend++ != strtol(argv[3], NULL, 10))
      continue;
    print_message("Device %zu: %s (%s)\n", i, name, platform_name);
    failures += _cmocka_run_group_tests(name, tests, selected, NULL, NULL);
    devices_tested++;
  }
  for (size_t i = 0; i < device_count; i++) {
    if (programs[i])
      OK(olDestroyProgram(programs[i]));
  }
  OK(olShutDown());
  if (!devices_tested)
    print_error("no test or no device matches\n");
  return failures || !devices_tested;
}
