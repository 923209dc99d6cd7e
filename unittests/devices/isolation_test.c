// A host kernel is apart from the thread that runs it, from the runtime's memory and from the end
// of the process.
#include "isolation_kernels.h"
#include "isolation_kernels_probed.h"
#include "isolation_kernels_unoptimized.h"
#include "reliability/support.h"

#include <dlfcn.h>
#include <fenv.h>
#include <link.h>
#include <pmmintrin.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// The argument of `watch`.
enum { DESTRUCTIONS, HAS_BEGUN, MAY_END, STATE_SIZE };

static ol_device_handle_t host;
static ol_program_handle_t program;

static void load(const void *file, size_t size) {
  OK(olInit());
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  OK(olCreateProgram(host, file, size, &program));
}

static void load_kernels(void) { load(isolation_kernels, isolation_kernels_size); }

static void load_library(void) {
  static char bytes[1 << 20];
  FILE *file = fopen(ISOLATION_LIBRARY, "rb");
  MUST(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  load(bytes, size);
}

static ol_symbol_handle_t find(const char *name) {
  ol_symbol_handle_t kernel;
  OK(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  return kernel;
}

static const ol_kernel_launch_size_args_t one_item = {1, {1, 1, 1}, {1, 1, 1}, 0};

static ol_result_t call(ol_queue_handle_t queue, const char *name, void *argument) {
  return olLaunchKernel(queue, host, find(name), (void *)&argument, sizeof argument, &one_item);
}

//===-- The thread --------------------------------------------------------------------------===//

static void check_quotient(float a, float b, float right) {
  static float out[4096];
  struct {
    float *out, a, b;
  } arguments = {out, a, b};
  // The caller runs a single group itself, and shares many with the workers.
  for (uint32_t groups = 1; groups <= 4096; groups *= 4096) {
    ol_kernel_launch_size_args_t shape = {1, {groups, 1, 1}, {1, 1, 1}, 0};
    OK(olLaunchKernel(NULL, host, find("divide"), &arguments, sizeof arguments, &shape));
    for (uint32_t i = 0; i < groups; i++) // NOLINTNEXTLINE: `==` would take a subnormal for 0
      MUST(memcmp(&out[i], &right, sizeof right) == 0);
  }
}

static void a_kernel_does_not_see_its_callers_floating_point_mode(void) {
  load_kernels();
  fesetround(FE_DOWNWARD);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_DIVBYZERO);
  unsigned mode = _mm_getcsr();
  check_quotient(1, 3, 0x1.555556p-2F);
  check_quotient(0x1p-126F, 4, 0x1p-128F);
  check_quotient(0x1p-128F, 0.25F, 0x1p-126F);
  check_quotient(1, 0, __builtin_inff());
  long double quotient;
  struct {
    long double *out;
    uint32_t a, b;
  } arguments = {&quotient, 1, 3};
  OK(olLaunchKernel(NULL, host, find("divide_long"), &arguments, sizeof arguments, &one_item));
  MUST(quotient == 0xa.aaaaaaaaaaaaaabp-5L);
  MUST(_mm_getcsr() == mode && fegetround() == FE_DOWNWARD);
}

static void a_caller_does_not_see_a_librarys_floating_point_mode(void) {
  load_library();
  for (int round = 0, mode; round < 2; round++) {
    MUST(fegetround() == FE_TONEAREST);
    OK(call(NULL, "swap_rounding", &mode));
    MUST(mode == FE_TONEAREST);
  }
}

static void *recurse_four_mebibytes(void *unused) {
  uint32_t depth = 4096;
  OK(call(NULL, "recurse", &depth));
  MUST(depth == 4096);
  return unused;
}

static void a_kernel_has_as_much_stack_on_a_small_thread(void) {
  load_kernels();
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 << 20);
  MUST(!pthread_create(&thread, &attributes, recurse_four_mebibytes, NULL));
  pthread_join(thread, NULL);
}

static atomic_int affinity_calls;
static cpu_set_t next_cpus; // which the thread moves to just after it has been asked, if any

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int sched_getaffinity(pid_t id, size_t size,
                                                             cpu_set_t *out) {
  int (*real)(pid_t, size_t, cpu_set_t *) = dlsym(RTLD_NEXT, __func__);
  int result = real(id, size, out);
  affinity_calls++;
  if (CPU_COUNT(&next_cpus))
    sched_setaffinity(0, sizeof next_cpus, &next_cpus);
  return result;
}

// Gives the CPUs that the thread had besides.
static cpu_set_t bind_to_one_cpu(void) {
  cpu_set_t others, own = {0};
  MUST(!sched_getaffinity(0, sizeof others, &others));
  if (CPU_COUNT(&others) < 2)
    skip_test("the process has one CPU");
  CPU_SET(sched_getcpu(), &own);
  CPU_XOR(&others, &others, &own);
  MUST(!sched_setaffinity(0, sizeof own, &own));
  return others;
}

static void a_launch_ends_though_its_caller_moves_to_other_cpus(void) {
  cpu_set_t others = bind_to_one_cpu();
  load_kernels();
  next_cpus = others;
  alarm(20);
  uint32_t depth = 1;
  OK(call(NULL, "recurse", &depth));
}

static void a_bound_process_seldom_asks_for_its_affinity(void) {
  bind_to_one_cpu();
  load_kernels();
  ol_queue_handle_t queue;
  OK(olCreateQueue(host, &queue));
  for (uint32_t i = 0, depth = 0; i < 10000; i++) {
    OK(call(queue, "recurse", &depth));
    OK(olSyncQueue(queue));
  }
  MUST(affinity_calls > 0 && affinity_calls < 1000);
}

static void *outlive(void *main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  while (access("/proc/self/fd/1", F_OK) == 0) // the join returns before the thread is quite gone
    sched_yield();
  load_kernels();
  recurse_four_mebibytes(NULL);
  OK(olShutDown());
  _exit(0);
}

static void a_program_loads_after_the_main_thread_has_ended(void) {
#ifdef __SANITIZE_THREAD__
  skip_test("ThreadSanitizer cannot join the main thread");
#endif
  pthread_t thread;
  MUST(!pthread_create(&thread, NULL, outlive, (void *)pthread_self()));
  pthread_exit(NULL);
}

//===-- Memory ------------------------------------------------------------------------------===//

static ol_result_t add_up(const char *name, uint32_t value, size_t dynamic, uint32_t right) {
  uint32_t sum = 0;
  struct {
    uint32_t *sum, value;
  } arguments = {&sum, value};
  ol_kernel_launch_size_args_t shape = {1, {3, 1, 1}, {64, 1, 1}, dynamic};
  ol_result_t result = olLaunchKernel(NULL, host, find(name), &arguments, sizeof arguments, &shape);
  MUST(result || sum == 3 * right);
  return result;
}

static void check_overruns(bool are_seen) {
  static const char *const names[] = {"add_up_tile", "add_up_tile_among_others"};
  static const uint32_t sizes[] = {0, 1, 63, 64, 1000, 4096, 200000};
  for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
    const char *name = names[i % 2];
    uint32_t size = sizes[i / 2];
    for (uint32_t used = size + 1; used < 256 << 10; used += 50000) {
      ol_result_t error = add_up(name, used, size, used / 2);
      MUST(!error == !are_seen);
      MUST(!error || (strstr(error->Details, name) && strstr(error->Details, "DynSharedMemory")));
      OK(add_up(name, size, size, size / 2));
    }
  }
  OK(add_up("fill_private_arrays", 7, 0, 64));
}

static void a_write_past_dynamic_local_memory_is_an_error(void) {
  load_kernels();
  check_overruns(true);
  load(isolation_kernels_unoptimized, isolation_kernels_unoptimized_size);
  check_overruns(true);
}

static void with_stack_probes_such_a_write_is_harmless(void) {
  load(isolation_kernels_probed, isolation_kernels_probed_size);
  check_overruns(false);
}

// Whether the mapping that holds `address` has inaccessible ones on both sides.
static bool is_guarded(uintptr_t address) {
  FILE *maps = fopen("/proc/self/maps", "r");
  MUST(maps);
  uintptr_t guard_end = 0, stack_end = 0;
  bool is_found = false;
  for (char line[4096], *rest; fgets(line, sizeof line, maps);) {
    uintptr_t begin = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
    if (strncmp(rest, " ---", 4) == 0) {
      is_found |= begin == stack_end;
      guard_end = end;
    } else if (begin == guard_end && begin <= address && address < end) {
      stack_end = end;
    }
  }
  fclose(maps);
  return is_found;
}

static void local_memory_lies_between_guard_pages(void) {
  load_kernels();
  uintptr_t address = 0;
  OK(call(NULL, "find_local_memory", &address));
  MUST(is_guarded(address));
}

static int count_library(struct dl_phdr_info *library, size_t size, void *count) {
  (void)library, (void)size;
  ++*(size_t *)count;
  return 0;
}

// Each library on the loader's list slows down every later load.
static void many_programs_stay_apart_and_off_the_loaders_list(void) {
  enum { PROGRAMS = 600 };
  static ol_program_handle_t programs[PROGRAMS];
  static atomic_int states[PROGRAMS][STATE_SIZE];
  for (size_t i = 0; i < PROGRAMS; i++) {
    load_kernels();
    programs[i] = program;
    states[i][MAY_END] = 1;
    OK(call(NULL, "watch", states[i]));
    OK(call(NULL, "count_factorial", i % 2 ? "3" : "4"));
  }
  size_t libraries = 0;
  dl_iterate_phdr(count_library, &libraries);
  MUST(libraries < PROGRAMS / 2);
  for (size_t i = 0; i < PROGRAMS; i++) {
    ol_symbol_handle_t variable;
    double *counters;
    program = programs[i];
    OK(call(NULL, "count_factorial", "2"));
    OK(olGetSymbol(program, "counters", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &variable));
    OK(olGetSymbolInfo(variable, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof counters,
                       (void *)&counters));
    MUST(counters[1] == (i % 2 ? 8 : 26) && !states[i][DESTRUCTIONS]);
    OK(olDestroyProgram(program));
    MUST(states[i][DESTRUCTIONS] == 1);
  }
}

//===-- Exit --------------------------------------------------------------------------------===//

static atomic_int *state;
static ol_queue_handle_t last_queue;

static void end_the_kernel_and_shut_down(void) {
  if (state[DESTRUCTIONS])
    _exit(1);
  state[MAY_END] = 1;
  if (call(last_queue, "watch", state) || olSyncQueue(last_queue) || state[DESTRUCTIONS] ||
      olShutDown())
    _exit(1);
}

// Gives the number of destructors that ran in a process which exits after a launch.
static int exit_after_launch(void (*load_program)(void), bool may_end, void (*handler)(void)) {
  size_t size = STATE_SIZE * sizeof *state;
  state = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  MUST(state != MAP_FAILED);
  state[MAY_END] = may_end;
  pid_t child = fork();
  if (!child) {
    MUST(!handler || !atexit(handler));
    load_program();
    OK(olCreateQueue(host, &last_queue));
    OK(call(may_end ? NULL : last_queue, "watch", state));
    while (!state[HAS_BEGUN])
      sched_yield();
    exit(0);
  }
  int status = 1;
  MUST(waitpid(child, &status, 0) == child && status == 0);
  return state[DESTRUCTIONS];
}

static void exit_destroys_nothing_under_a_running_kernel(void) {
  MUST(exit_after_launch(load_kernels, false, NULL) == 0);
  MUST(exit_after_launch(load_library, false, NULL) == 0);
}

static void exit_runs_an_idle_programs_destructors(void) {
  MUST(exit_after_launch(load_kernels, true, NULL) == 1);
  MUST(exit_after_launch(load_library, true, NULL) == 2);
}

static void an_exit_handler_can_use_a_program_and_then_unload_it(void) {
  MUST(exit_after_launch(load_kernels, false, end_the_kernel_and_shut_down) == 1);
  MUST(exit_after_launch(load_library, false, end_the_kernel_and_shut_down) == 2);
}

int main(int argc, char **argv) {
  static const struct named_test tests[] = {
      NAMED(a_kernel_does_not_see_its_callers_floating_point_mode),
      NAMED(a_caller_does_not_see_a_librarys_floating_point_mode),
      NAMED(a_kernel_has_as_much_stack_on_a_small_thread),
      NAMED(a_launch_ends_though_its_caller_moves_to_other_cpus),
      NAMED(a_bound_process_seldom_asks_for_its_affinity),
      NAMED(a_program_loads_after_the_main_thread_has_ended),
      NAMED(a_write_past_dynamic_local_memory_is_an_error),
      NAMED(with_stack_probes_such_a_write_is_harmless),
      NAMED(local_memory_lies_between_guard_pages),
      NAMED(many_programs_stay_apart_and_off_the_loaders_list),
      NAMED(exit_destroys_nothing_under_a_running_kernel),
      NAMED(exit_runs_an_idle_programs_destructors),
      NAMED(an_exit_handler_can_use_a_program_and_then_unload_it),
  };
  return run_each_in_a_process(tests, sizeof tests / sizeof *tests, argc > 1 ? argv[1] : NULL);
}
