// Each awkward kernel must give what it gives as plain C, however it was compiled.
#include "base/macros.h"
#include "items.h"

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include <gpuintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WORDS = 4096, MAX_KERNELS = 64, MAX_IMAGE_SIZE = 8 << 20 };

#define OK(call)                                                                                   \
  do {                                                                                             \
    ol_result_t result = (call);                                                                   \
    if (result)                                                                                    \
      fail_msg("%s: %s", #call, result->Details);                                                  \
  } while (0)

static const char *const builds[] = {"O0", "O1", "O3"};

// `n` falls inside a group, so that kernels which check it lose some items and keep others.
static const struct {
  ol_dimensions_t groups, items;
  uint32_t n;
} cases[] = {
    {{3, 1, 1}, {1, 1, 1}, 2},   {{2, 1, 1}, {7, 1, 1}, 11},   {{3, 1, 1}, {37, 1, 1}, 50},
    {{1, 1, 1}, {64, 1, 1}, 0},  {{1, 2, 2}, {5, 3, 2}, 100},  {{2, 1, 1}, {16, 4, 1}, 77},
    {{1, 2, 1}, {9, 3, 2}, 100}, {{4, 1, 1}, {64, 1, 1}, 200}, {{2, 1, 1}, {8, 8, 1}, 83},
};

static ol_device_handle_t host;
static ol_program_handle_t programs[COUNT_OF(builds)];
static uint32_t *input; // between pages that cannot be read

static struct reference {
  const char *name;
  reference_kernel *kernel;
} references[MAX_KERNELS];
static size_t reference_count;

void add_reference(const char *name, reference_kernel *kernel) {
  if (reference_count == MAX_KERNELS)
    abort();
  references[reference_count++] = (struct reference){name, kernel};
}

struct arguments {
  uint32_t *out;
  const uint32_t *in;
  uint32_t n;
};

struct call {
  reference_kernel *kernel;
  struct arguments arguments;
};

static void run_reference_item(void *data) {
  const struct call *call = data;
  call->kernel(call->arguments.out, call->arguments.in, call->arguments.n);
}

static void compare(const struct reference *reference, ol_dimensions_t groups,
                    ol_dimensions_t items, uint32_t n) {
  static uint32_t expected[WORDS], actual[WORDS];
  ol_kernel_launch_size_args_t shape = {3, groups, items,
                                        items.x * items.y * items.z * sizeof(uint32_t)};
  memset(expected, 0, sizeof expected);
  run_items(run_reference_item, &(struct call){reference->kernel, {expected, input, n}}, &shape, 1,
            ITEMS_BACKWARDS);
  for (size_t build = 0; build < COUNT_OF(builds); build++) {
    ol_symbol_handle_t kernel;
    OK(olGetSymbol(programs[build], reference->name, OL_SYMBOL_KIND_KERNEL, &kernel));
    struct arguments arguments = {actual, input, n};
    memset(actual, 0, sizeof actual);
    OK(olLaunchKernel(NULL, host, kernel, &arguments, sizeof arguments, &shape));
    for (size_t i = 0; i < WORDS; i++)
      if (actual[i] != expected[i])
        fail_msg("at -%s with %u x %u x %u items and n = %u, word %zu is %u, not %u", builds[build],
                 items.x, items.y, items.z, n, i, actual[i], expected[i]);
  }
}

static void matches_the_reference(void **state) {
  const struct reference *reference = *state;
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    compare(reference, cases[i].groups, cases[i].items, cases[i].n);
  if (strstr(reference->name, "private"))
    compare(reference, (ol_dimensions_t){1, 1, 1}, (ol_dimensions_t){256, 2, 2}, 1000);
}

static bool find_host(ol_device_handle_t device, void *unused) {
  (void)unused;
  host = device; // it comes last
  return true;
}

static int load_images(void **state) {
  (void)state;
  OK(olInit());
  OK(olIterateDevices(find_host, NULL));
  for (size_t i = 0; i < COUNT_OF(builds); i++) {
    static char bytes[MAX_IMAGE_SIZE], path[sizeof IMAGES + 16];
    snprintf(path, sizeof path, "%s/%s.bin", IMAGES, builds[i]);
    FILE *file = fopen(path, "rb");
    if (!file)
      return -1;
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    OK(olCreateProgram(host, bytes, length, &programs[i]));
  }
  size_t size = WORDS * sizeof *input;
  char *mapping = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + size, size, PROT_READ | PROT_WRITE) != 0)
    return -1;
  input = (uint32_t *)(mapping + size);
  for (uint32_t i = 0, seed = 1; i < WORDS; i++)
    input[i] = (seed = seed * 1664525 + 1013904223) >> 8;
  return 0;
}

static int shut_down(void **state) {
  (void)state;
  return olShutDown() != OL_SUCCESS;
}

int main(void) {
  static struct CMUnitTest tests[MAX_KERNELS];
  for (size_t i = 0; i < reference_count; i++)
    tests[i] = (struct CMUnitTest){.name = references[i].name,
                                   .test_func = matches_the_reference,
                                   .initial_state = &references[i]};
  return _cmocka_run_group_tests("compiler", tests, reference_count, load_images, shut_down);
}
