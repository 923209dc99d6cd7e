#include "fixture.h"

#include <stdlib.h>
#include <string.h>

_Thread_local size_t failing_allocation;

static bool is_failing(void) { return failing_allocation ? --failing_allocation == 0 : false; }

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
// NOLINTBEGIN(misc-use-internal-linkage): the linker calls these
void *__wrap_malloc(size_t size) { return is_failing() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
  return is_failing() ? NULL : __real_calloc(count, size);
}
void *__wrap_reallocarray(void *old, size_t count, size_t size) {
  return is_failing() ? NULL : __real_reallocarray(old, count, size);
}
// NOLINTEND(misc-use-internal-linkage)

static const char *const variables[] = {"HWLOC_SYNTHETIC", "HWLOC_COMPONENTS", "HWLOC_FSROOT",
                                        "ONEAPI_DEVICE_SELECTOR"};

ol_device_handle_t start_on(const char *topology, const char *root) {
  if (topology) {
    setenv("HWLOC_SYNTHETIC", topology, 1);
    setenv("HWLOC_COMPONENTS", "synthetic,stop", 1);
    setenv("HWLOC_FSROOT", root ? root : "/dev/null", 1);
  }
  ol_device_handle_t cpu = NULL;
  OK(olInit());
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &cpu, NULL));
  return cpu;
}

static int reset(void **state) {
  (void)state;
  failing_allocation = 0;
  while (olShutDown() == OL_SUCCESS)
    continue;
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
    unsetenv(variables[i]);
  mock_cuda_count = 2;
  return 0;
}

static struct CMUnitTest tests[64];
static size_t test_count;

void add_test(const char *name, CMUnitTestFunction test) {
  tests[test_count++] = (struct CMUnitTest){name, test, reset, reset, NULL};
}

void check_result(ol_result_t result, ol_errc_t code, const char *text, const char *call,
                  const char *file, int line) {
  const char *details = result ? result->Details : "success";
  if ((result ? result->Code : OL_ERRC_SUCCESS) != code || (text && !strstr(details, text))) {
    print_error("%s: %s\n", call, details);
    _fail(file, line);
  }
}

int main(void) { return _cmocka_run_group_tests("devices", tests, test_count, NULL, NULL) != 0; }
