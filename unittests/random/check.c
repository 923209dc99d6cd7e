// Usage: offramp-random-check [--rounds=N] REFERENCE FILE...
// Runs each random kernel of each file on the first device that takes the file, and compares all of
// its memory with what the reference leaves. run.py builds these files. Each round after the first
// has other data, and so other masks, at a hundredth of the cost of building another kernel.
#include "base/macros.h"
#include "items.h"
#include "memory.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// The same as PARAMETERS.
struct arguments {
  struct memory *m;
  const u32 *in;
  u32 *p, *q;
  struct pair *s;
  f32 *f;
  const u32 *none;
  u32 n, d, zero;
};

struct target {
  const char *path;
  void *bytes;
  size_t size;
  ol_device_handle_t device;
  ol_program_handle_t program;
  struct memory *memory;
};

static ol_device_handle_t host;
// What is running. Every report starts with it.
static char doing[4096];

static _Noreturn void give_up(const char *reason) {
  printf("%s: %s\n", doing, reason);
  exit(EXIT_FAILURE);
}

static void check(ol_result_t result) {
  if (result)
    give_up(result->Details);
}

// One call writes the line, since several threads may fault at once.
static void report_signal(int number) {
  char ending[] = ": ended by a signal\n";
  struct iovec parts[] = {{doing, strlen(doing)}, {ending, strlen(ending)}};
  if (writev(STDOUT_FILENO, parts, COUNT_OF(parts)) < 0)
    _exit(EXIT_FAILURE);
  signal(number, SIG_DFL);
  raise(number);
}

//===-- Memory ------------------------------------------------------------------------------===//

// Knuth's linear congruential generator. Kernels count on an input never being zero.
static u32 next_word(u64 *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return *state >> 32 ? (u32)(*state >> 32) : 1;
}

static f64 next_real(u64 *state) { return (s32)next_word(state) / 0x1.1p31 * FLOAT_LIMIT; }

static void fill(struct memory *memory, u64 state) {
  for (size_t i = 0; i < sizeof *memory; i += sizeof(u32))
    memcpy((char *)memory + i, &(u32){next_word(&state)}, sizeof(u32));
  for (size_t i = 0; i < MAX_ITEMS; i++) {
    memory->halves[i] = memory->records[i].half = (f16)next_real(&state);
    memory->floats[i] = memory->records[i].real = (f32)next_real(&state);
    memory->doubles[i] = memory->records[i].wide = next_real(&state);
    memory->pairs[i].x = (f32)next_real(&state);
    memory->pairs[i].y = (f32)next_real(&state);
  }
  memset(memory->counts_f32, 0, sizeof memory->counts_f32);
  memset(memory->counts_f64, 0, sizeof memory->counts_f64);
}

// Prints the first element that differs.
static bool agree(const struct memory *actual, const struct memory *expected) {
#define DESCRIBE(name, type, length) {#name, offsetof(struct memory, name), sizeof(type), length},
  static const struct array {
    const char *name;
    size_t offset, element_size, length;
  } arrays[] = {MEMORY_ARRAYS(DESCRIBE)};
  const u8 *sides[] = {(const u8 *)actual, (const u8 *)expected};
  if (memcmp(sides[0], sides[1], sizeof *actual) == 0)
    return true;
  size_t offset = 0;
  while (sides[0][offset] == sides[1][offset])
    offset++;
  const struct array *array = &arrays[COUNT_OF(arrays) - 1];
  while (array->offset > offset)
    array--;
  size_t index = (offset - array->offset) / array->element_size;
  printf("%s: %s[%zu]", doing, array->name, index);
  for (size_t side = 0; side < COUNT_OF(sides); side++) {
    printf(side ? ", and should be 0x" : " is 0x");
    for (size_t i = array->element_size; i--;)
      printf("%02x", sides[side][array->offset + index * array->element_size + i]);
  }
  printf("\n");
  return false;
}

// A copy of the inputs that cannot be written, between pages that cannot be read. On the host, a
// load or store that should have been masked off then faults.
static const u32 *guarded_inputs(const struct memory *memory) {
  enum { SIZE = sizeof memory->inputs, GUARD = 16 * SIZE };
  static char *mapping;
  if (!mapping)
    mapping = mmap(NULL, SIZE + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + GUARD, SIZE, PROT_READ | PROT_WRITE) != 0 ||
      mprotect(memcpy(mapping + GUARD, memory->inputs, SIZE), SIZE, PROT_READ) != 0)
    give_up("no room for the inputs");
  return (const u32 *)(mapping + GUARD);
}

//===-- Running -----------------------------------------------------------------------------===//

static struct arguments arguments_of(const struct random_case *test, struct memory *m) {
  return (struct arguments){m,         m->inputs, m->words, m->words + 1, m->pairs,
                            m->floats, NULL,      test->n,  test->d,      0};
}

static ol_kernel_launch_size_args_t shape_of(const struct random_case *test) {
  const u32 *groups = test->groups, *items = test->items;
  return (ol_kernel_launch_size_args_t){3,
                                        {groups[0], groups[1], groups[2]},
                                        {items[0], items[1], items[2]},
                                        items[0] * items[1] * items[2] * sizeof(u32)};
}

struct call {
  const struct random_case *test;
  struct arguments arguments;
};

static void run_reference_item(void *data) {
  const struct call *call = data;
  const struct arguments *a = &call->arguments;
  call->test->kernel(a->m, a->in, a->p, a->q, a->s, a->f, a->none, a->n, a->d, a->zero);
}

static void run_reference(const struct random_case *test, struct memory *memory, uint32_t lanes,
                          enum item_order order) {
  ol_kernel_launch_size_args_t shape = shape_of(test);
  run_items(run_reference_item, &(struct call){test, arguments_of(test, memory)}, &shape, lanes,
            order);
}

// A launch on the host can fail and leave the device fit for the next.
static bool run_target(const struct random_case *test, const struct target *target,
                       ol_symbol_handle_t kernel, struct memory *memory) {
  struct arguments arguments = arguments_of(test, target->memory);
  ol_kernel_launch_size_args_t shape = shape_of(test);
  if (target->device == host)
    arguments.in = guarded_inputs(memory);
  check(olMemcpy(NULL, target->memory, target->device, memory, host, sizeof *memory));
  ol_result_t error =
      olLaunchKernel(NULL, target->device, kernel, &arguments, sizeof arguments, &shape);
  if (error && target->device == host) {
    printf("%s: %s\n", doing, error->Details);
    return false;
  }
  check(error);
  check(olMemcpy(NULL, memory, host, target->memory, target->device, sizeof *memory));
  return true;
}

// A race is the generator's fault, and shows as a result that depends on the order of the items.
static bool find_expected(const struct random_case *test, uint32_t lanes, struct memory *memory) {
  static struct memory backwards;
  snprintf(doing, sizeof doing, "seed %u, the reference forwards and backwards", test->seed);
  backwards = *memory;
  run_reference(test, memory, lanes, ITEMS_FORWARDS);
  run_reference(test, &backwards, lanes, ITEMS_BACKWARDS);
  return agree(&backwards, memory);
}

static bool passes(const struct random_case *test, u32 round, const struct target *targets,
                   size_t count) {
  static struct memory before, expected, actual;
  fill(&before, (u64)round << 32 | test->seed);
  char name[32];
  snprintf(name, sizeof name, "kernel_%u", test->seed);
  bool is_right = true;
  uint32_t lanes, expected_lanes = 0;
  for (const struct target *target = targets; target < targets + count; target++) {
    ol_symbol_handle_t kernel;
    check(olGetSymbol(target->program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
    check(olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KERNEL_NUM_LANES, sizeof lanes, &lanes));
    if (lanes != expected_lanes) {
      expected = before;
      expected_lanes = lanes;
      is_right &= find_expected(test, lanes, &expected);
    }
    snprintf(doing, sizeof doing, "seed %u, %s", test->seed, target->path);
    actual = before;
    is_right &= run_target(test, target, kernel, &actual) && agree(&actual, &expected);
  }
  return is_right;
}

static bool passes_rounds(struct random_case test, u32 rounds, const struct target *targets,
                          size_t count) {
  u32 total = 1;
  for (size_t axis = 0; axis < 3; axis++)
    total *= test.groups[axis] * test.items[axis];
  for (u32 round = 0; round < rounds; round++) {
    if (!passes(&test, round, targets, count))
      return false;
    test.n = round % 2 ? (test.seed + 61 * round) % total : total - (test.seed + round) % 3 % total;
    test.d = test.d % 7 + 1;
  }
  return true;
}

static bool try_device(ol_device_handle_t device, void *data) {
  struct target *target = data;
  bool is_valid;
  check(olIsValidBinary(device, target->bytes, target->size, &is_valid));
  target->device = is_valid ? device : NULL;
  return !is_valid;
}

static void load(struct target *target, const char *path) {
  snprintf(doing, sizeof doing, "%s", path);
  struct stat status;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &status) != 0)
    give_up("cannot be opened");
  *target = (struct target){.path = path, .bytes = malloc(status.st_size), .size = status.st_size};
  if (!target->bytes || fread(target->bytes, 1, target->size, file) != target->size)
    give_up("cannot be read");
  fclose(file);
  check(olIterateDevices(try_device, target));
  if (!target->device)
    give_up("no device here can run it");
  check(olCreateProgram(target->device, target->bytes, target->size, &target->program));
  check(olMemAlloc(target->device, OL_ALLOC_TYPE_DEVICE, sizeof *target->memory,
                   (void **)&target->memory));
  free(target->bytes);
}

int main(int argument_count, char **arguments) {
  static const char option[] = "--rounds=";
  u32 rounds = 1;
  if (argument_count > 1 && strncmp(arguments[1], option, strlen(option)) == 0) {
    rounds = strtoul(arguments[1] + strlen(option), NULL, 10);
    argument_count--, arguments++;
  }
  if (argument_count < 3 || !rounds) {
    fputs("usage: offramp-random-check [--rounds=N] REFERENCE FILE...\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  for (size_t i = 0; i < COUNT_OF(faults); i++)
    sigaction(faults[i], &(struct sigaction){.sa_handler = report_signal}, NULL);
  snprintf(doing, sizeof doing, "%s", arguments[1]);
  void *reference = dlopen(arguments[1], RTLD_NOW);
  const struct random_case *cases = reference ? dlsym(reference, "random_cases") : NULL;
  if (!cases)
    give_up(dlerror());
  check(olInit());
  check(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  size_t count = argument_count - 2;
  struct target *targets = calloc(count, sizeof *targets);
  if (!targets)
    give_up("out of memory");
  for (size_t i = 0; i < count; i++)
    load(&targets[i], arguments[i + 2]);

  unsigned total = 0, right = 0;
  for (; cases[total].kernel; total++)
    right += passes_rounds(cases[total], rounds, targets, count);
  printf("%u of %u kernels agree\n", right, total);
  for (size_t i = 0; i < count; i++) {
    check(olMemFree(targets[i].memory));
    check(olDestroyProgram(targets[i].program));
  }
  free(targets);
  check(olShutDown());
  return right != total;
}
