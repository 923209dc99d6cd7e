// ONEAPI_DEVICE_SELECTOR, on two CUDA GPUs, an AMD GPU, and a host that splits in two, twice.
#include "base/macros.h"
#include "fixture.h"
#include "formats/selector.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MACHINE "numa:2 l2:2 pu:1"
#define ROOTS "cuda:0 cuda:1 amdgpu:0 host:0"

enum { MAX_SELECTED = 16 };

struct row {
  const char *selector, *expected;
};

static const char *selected_ids(const char *selector, ol_platform_handle_t platform,
                                ol_device_type_t type) {
  static char ids[MAX_SELECTED * 16];
  ol_device_handle_t found[MAX_SELECTED];
  size_t count;
  if (selector)
    setenv(SELECTOR_VARIABLE, selector, 1);
  OK(olGetSelectedDevices(platform, type, MAX_SELECTED, found, &count));
  char *end = ids;
  for (size_t i = 0; i < count; i++) {
    OK(olGetDeviceInfo(found[i], OL_DEVICE_INFO_SELECTOR_ID, 16, end));
    end += strlen(end);
    *end++ = ' ';
  }
  end[count ? -1 : 0] = '\0';
  return ids;
}

static void check_rows(const struct row *rows, size_t count) {
  start_on(MACHINE, NULL);
  for (size_t i = 0; i < count; i++) {
    const char *ids = selected_ids(rows[i].selector, NULL, OL_DEVICE_TYPE_ALL);
    if (strcmp(ids, rows[i].expected) != 0)
      fail_msg("'%s' selects '%s', not '%s'", rows[i].selector, ids, rows[i].expected);
  }
}

TEST(terms_accept_and_discard_devices) {
  static const struct row rows[] = {
      {NULL, ROOTS},
      {"*:*", ROOTS},
      {"CUDA:GPU", "cuda:0 cuda:1"},
      {"*:0", "cuda:0 amdgpu:0 host:0"},
      {"cuda:1,*", "cuda:1 cuda:0"},
      {"*:gpu;!cuda:0", "cuda:1 amdgpu:0"},
      {"!*:cpu", "cuda:0 cuda:1 amdgpu:0"},
      {"cuda:7", ""},
      {"!cuda:*", "amdgpu:0 host:0"},
      {"hip:*;!cuda:0", "amdgpu:0"},
      {"cuda:0;cuda:1", "cuda:0 cuda:1"},
      {"host:cpu;amdgpu:0;cuda:1", "cuda:1 amdgpu:0 host:0"},
      {"!cuda:0;cuda:*", "cuda:1"},
      {"cuda:0,0,gpu;*:0", ROOTS},
      {"offload:*", ROOTS},
      {"*:fpga;cuda:cpu;host:gpu", ""},
      {"level_zero:gpu;opencl:*;cuda:1", "cuda:1"},
  };
  check_rows(rows, COUNT_OF(rows));
}

TEST(paths_select_sub_devices) {
  static const struct row rows[] = {
      {"native_cpu:*,*.*", "host:0 host:0.0 host:0.1"},
      {"native_cpu:0.1", "host:0.1"},
      {"native_cpu:0.1.0", "host:0.1.0"},
      {"*:*.*.*", "host:0.0.0 host:0.0.1 host:0.1.0 host:0.1.1"},
      {"host:0.1,0.*", "host:0.1 host:0.0"},
      {"host:0.*.*;!host:0.0;!host:0.1.1", "host:0.1.0"},
      {"host:0,0.*;!host:0.0", "host:0 host:0.1"},
      {"*:*,*.*;!*:cpu", "cuda:0 cuda:1 amdgpu:0"},
      {"host:0.2;host:1.0;cuda:0.0", ""},
  };
  check_rows(rows, COUNT_OF(rows));
}

TEST(case_spaces_and_a_last_semicolon_make_no_difference) {
  static const struct row rows[] = {
      {"", ROOTS},
      {" \t", ROOTS},
      {" Hip:Gpu ; NATIVE_CPU:CPU ; ", "amdgpu:0 host:0"},
      {"cuda : 1 , 00 ; ! host : *", "cuda:1 cuda:0"},
  };
  check_rows(rows, COUNT_OF(rows));
}

TEST(a_malformed_selector_is_an_error_that_quotes_the_term) {
  static const struct row rows[] = {
      {"cuda", "BACKEND:DEVICES"},
      {"cuda:", "a device is missing"},
      {":gpu", "the backend is missing"},
      {"!", "BACKEND:DEVICES"},
      {"foo:*", "none of cuda"},
      {"!!cuda:0", "none of cuda"},
      {"cuda:*.1", "only * can follow *"},
      {"cuda:0,,1", "a device is missing"},
      {"cuda:0.0.0.0", "at most three"},
      {"cuda:banana", "a number or *"},
      {"cuda:-1", "a number or *"},
      {"cuda:gpu.0", "a number or *"},
      {"cuda:0:1", "a number or *"},
      {"cuda:%s%n", "a number or *"},
      {"native_cpu:0.", "a device is missing"},
      {"cuda:99999999999999999999999", "too large"},
      {"", "the term is empty"},
  };
  ol_platform_handle_t host_platform = ASK(ol_platform_handle_t, start_on(MACHINE, NULL), PLATFORM);
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    char text[128];
    size_t count;
    snprintf(text, sizeof text, "*:0; %s ;*:1", rows[i].selector);
    setenv(SELECTOR_VARIABLE, text, 1);
    snprintf(text, sizeof text, "'%s'", rows[i].selector);
    FAILS(INVALID_VALUE, text, olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 0, NULL, &count));
    FAILS(INVALID_VALUE, rows[i].expected,
          olGetSelectedDevices(host_platform, OL_DEVICE_TYPE_GPU, 0, NULL, &count));
  }
}

TEST(the_platform_and_the_kind_narrow_a_selection) {
  ol_platform_handle_t cuda;
  start_on(MACHINE, NULL);
  OK(olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &cuda));
  assert_string_equal(selected_ids("*:0;host:0.1", cuda, OL_DEVICE_TYPE_ALL), "cuda:0");
  assert_string_equal(selected_ids(NULL, NULL, OL_DEVICE_TYPE_CPU), "host:0 host:0.1");
  assert_string_equal(selected_ids(NULL, NULL, OL_DEVICE_TYPE_DEFAULT), "cuda:0 amdgpu:0");
  assert_string_equal(selected_ids("!*:gpu", NULL, OL_DEVICE_TYPE_DEFAULT), "host:0");
}

static bool count_device(ol_device_handle_t found, void *count) {
  (void)found;
  return ++*(size_t *)count;
}

TEST(the_selector_filters_no_other_list) {
  setenv(SELECTOR_VARIABLE, "cuda:1", 1);
  start_on(MACHINE, NULL);
  size_t iterated = 0, listed;
  OK(olIterateDevices(count_device, &iterated));
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_ALL, 0, NULL, &listed));
  assert_true(iterated == 4 && listed == 4);
}

TEST(a_selected_sub_device_keeps_its_handle) {
  ol_device_handle_t cpu = start_on(MACHINE, NULL), first, second;
  setenv(SELECTOR_VARIABLE, "host:0.1.0", 1);
  OK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, &first, NULL));
  OK(olReleaseDevice(first));
  OK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, &second, NULL));
  assert_ptr_equal(first, second);
  ol_device_handle_t parent = ASK(ol_device_handle_t, first, PARENT_DEVICE);
  assert_ptr_equal(ASK(ol_device_handle_t, parent, PARENT_DEVICE), cpu);
}

TEST(a_broken_driver_loses_only_its_own_platform) {
  mock_cuda_count = 0;
  start_on(MACHINE, NULL);
  ol_platform_handle_t platform;
  FAILS(BACKEND_FAILURE, "the mock driver is broken",
        olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &platform));
  assert_string_equal(selected_ids("cuda:*;*:0", NULL, OL_DEVICE_TYPE_ALL), "amdgpu:0 host:0");
}

static void restart(void) {
  olShutDown();
  memset(mock_starts, 0, sizeof mock_starts);
  start_on(MACHINE, NULL);
}

static const char *opened_drivers(void) {
  static const char *const names[] = {"", "cuda", "amdgpu", "cuda amdgpu"};
  unsigned cuda = mock_starts[OL_PLATFORM_BACKEND_CUDA];
  unsigned amdgpu = mock_starts[OL_PLATFORM_BACKEND_AMDGPU];
  assert_true(cuda <= 1 && amdgpu <= 1);
  return names[cuda + 2 * amdgpu];
}

TEST(a_selector_opens_only_the_drivers_whose_devices_it_can_select) {
  static const struct row rows[] = {
      {"host:*", ""},         {"*:cpu", ""},
      {"!*:gpu", ""},         {"*:*;!cuda:*;!hip:gpu", ""},
      {"cuda:cpu", ""},       {"level_zero:*;*:fpga", ""},
      {"cuda:1", "cuda"},     {"!cuda:*", "amdgpu"},
      {"*:0", "cuda amdgpu"}, {"!cuda:0;!hip:*.*", "cuda amdgpu"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    restart();
    selected_ids(rows[i].selector, NULL, OL_DEVICE_TYPE_ALL);
    if (strcmp(opened_drivers(), rows[i].expected) != 0)
      fail_msg("'%s' opens '%s', not '%s'", rows[i].selector, opened_drivers(), rows[i].expected);
    // The order in which drivers open does not show.
    assert_string_equal(selected_ids("*:*", NULL, OL_DEVICE_TYPE_ALL), ROOTS);
    assert_string_equal(opened_drivers(), "cuda amdgpu");
  }
}

TEST(using_the_host_opens_no_driver) {
  restart();
  ol_platform_handle_t platform;
  OK(olGetPlatformForBackend(OL_PLATFORM_BACKEND_HOST, &platform));
  assert_string_equal(selected_ids(NULL, platform, OL_DEVICE_TYPE_ALL), "host:0");
  assert_string_equal(selected_ids(NULL, NULL, OL_DEVICE_TYPE_CPU), "host:0");
  char text[4] = "";
  OK(olMemFill(NULL, text, 1, "x", 3));
  assert_string_equal(text, "xxx");
  assert_string_equal(opened_drivers(), "");
  OK(olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform));
  assert_string_equal(opened_drivers(), "amdgpu");
}

static bool stop_at_once(ol_device_handle_t found, void *unused) {
  (void)found, (void)unused;
  return false;
}

TEST(asking_for_the_first_device_opens_one_driver) {
  restart();
  ol_device_handle_t first;
  OK(olIterateDevices(stop_at_once, NULL));
  OK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_DEFAULT, 1, &first, NULL));
  assert_string_equal(opened_drivers(), "cuda");
}

TEST(a_selection_survives_any_failed_allocation) {
  size_t nth = 1;
  for (bool has_failed = true; has_failed; nth++) {
    start_on(MACHINE, NULL);
    OK(olGetDevices(NULL, OL_DEVICE_TYPE_ALL, 0, NULL, &(size_t){0}));
    setenv(SELECTOR_VARIABLE, "*:gpu;host:0.1.*", 1);
    failing_allocation = nth;
    ol_result_t result = olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 0, NULL, &(size_t){0});
    has_failed = !failing_allocation;
    failing_allocation = 0;
    if (has_failed)
      FAILS(OUT_OF_RESOURCES, "memory", result);
    assert_string_equal(selected_ids(NULL, NULL, OL_DEVICE_TYPE_CPU), "host:0.1.0 host:0.1.1");
    OK(olShutDown());
  }
  assert_in_range(nth, 10, 100);
}

static bool is_inside(struct span span, const char *text) {
  return span.start >= text && span.start + span.length <= text + strlen(text);
}

static const char *check_pattern(const struct selector_pattern *pattern, void *text) {
  assert_true(is_inside(pattern->term, text) && is_inside(pattern->backend, text));
  assert_in_range(pattern->depth, 1, SELECTOR_DEPTH);
  return NULL;
}

TEST(the_parser_stays_inside_every_short_text) {
  static const char symbols[] = "*:;,.!0 ";
  enum { LENGTH = 6, BITS = 3 };
  size_t accepted = 0;
  char text[LENGTH + 1] = "";
  for (unsigned code = 0; code < 1U << BITS * LENGTH; code++) {
    for (size_t i = 0; i < LENGTH; i++)
      text[i] = symbols[code >> BITS * i & ((1 << BITS) - 1)];
    struct span term;
    if (selector_visit(text, check_pattern, text, &term))
      assert_true(is_inside(term, text));
    else
      accepted++;
  }
  assert_in_range(accepted, 100, 20000);
}
