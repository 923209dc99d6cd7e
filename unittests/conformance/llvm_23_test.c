// A client of the API as LLVM 23 has it, and the queries for a kernel's parameters.
#define OFFRAMP_LLVM_API 23

#include "harness.h"
#include "kernels/described.h"

#include <string.h>
#include <unistd.h>

static bool yes = true;
static const ol_kernel_launch_prop_t cooperative[] = {
    {OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, &yes}, OL_KERNEL_LAUNCH_PROP_END};

struct weights {
  char small;
  double *out;
  struct triple triple;
  float scale;
  long large;
};

static const struct {
  const char *name;
  size_t offset, size;
  ol_kernel_parameter_kind_t kind;
} parameters[] = {
#define PARAMETER(name, kind)                                                                      \
  {#name, offsetof(struct weights, name), sizeof((struct weights){0}.name),                        \
   OL_KERNEL_PARAMETER_KIND_##kind}
    PARAMETER(small, INTEGER),        PARAMETER(out, POINTER),   PARAMETER(triple, STRUCT),
    PARAMETER(scale, FLOATING_POINT), PARAMETER(large, INTEGER),
};
enum { PARAMETER_COUNT = sizeof parameters / sizeof *parameters };

TEST(llvm_23_a_kernel_describes_its_parameters) {
  ol_symbol_handle_t weigh = kernel("weigh");
  assert_int_equal(INFO(size_t, olGetSymbolInfo, weigh, OL_SYMBOL_INFO_KERNEL_NUM_PARAMETERS),
                   PARAMETER_COUNT);
  size_t offset, size;
  for (size_t i = 0; i < PARAMETER_COUNT; i++) {
    ol_kernel_parameter_kind_t kind;
    char name[16];
    OK(olGetKernelParameterInfo(weigh, i, OL_KERNEL_PARAMETER_INFO_OFFSET, sizeof offset, &offset));
    OK(olGetKernelParameterInfo(weigh, i, OL_KERNEL_PARAMETER_INFO_SIZE, sizeof size, &size));
    OK(olGetKernelParameterInfo(weigh, i, OL_KERNEL_PARAMETER_INFO_KIND, sizeof kind, &kind));
    OK(olGetKernelParameterInfo(weigh, i, OL_KERNEL_PARAMETER_INFO_NAME, sizeof name, name));
    assert_int_equal(offset, parameters[i].offset);
    assert_int_equal(size, parameters[i].size);
    assert_int_equal(kind, parameters[i].kind);
    assert_string_equal(name, parameters[i].name);
    OK(olGetKernelParameterInfoSize(weigh, i, OL_KERNEL_PARAMETER_INFO_NAME, &size));
    assert_int_equal(size, strlen(name) + 1);
  }
  FAILS(INVALID_VALUE, "has 5 parameters",
        olGetKernelParameterInfoSize(weigh, 5, OL_KERNEL_PARAMETER_INFO_SIZE, &size));
}

static void point_to(struct weights *weights, void **out_values, size_t *out_sizes) {
  for (size_t i = 0; i < PARAMETER_COUNT; i++) {
    out_values[i] = (char *)weights + parameters[i].offset;
    out_sizes[i] = parameters[i].size;
  }
}

TEST(llvm_23_a_launch_copies_an_array_of_arguments) {
  double *out = allocate(OL_ALLOC_TYPE_HOST, sizeof *out);
  struct weights weights = {4, out, {{1, 2, 3}}, 0.5F, 1L << 40};
  void *values[PARAMETER_COUNT];
  size_t sizes[PARAMETER_COUNT];
  point_to(&weights, values, sizes);
  ol_kernel_launch_size_args_t one = grid(1, 1);
  struct gate *gate = block_queue(queue);
  OK(olLaunchKernel(queue, device, kernel("weigh"), &one, NULL, PARAMETER_COUNT, values, sizes));
  weights = (struct weights){0};
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_true(*out == 162.5 + (double)(1L << 40));
}

TEST(llvm_23_a_launch_names_the_argument_that_is_wrong) {
  struct weights weights = {0};
  void *values[PARAMETER_COUNT];
  size_t sizes[PARAMETER_COUNT];
  point_to(&weights, values, sizes);
  ol_symbol_handle_t weigh = kernel("weigh");
  ol_kernel_launch_size_args_t one = grid(1, 1);
  FAILS(INVALID_ARGUMENT, "has 5 parameters, but NumArgs is 4",
        olLaunchKernel(queue, device, weigh, &one, NULL, 4, values, sizes));
  FAILS(INVALID_ARGUMENT, "NumArgs is 0",
        olLaunchKernel(queue, device, weigh, &one, NULL, 0, NULL, NULL));
  FAILS(INVALID_ARGUMENT, "ArgSizes",
        olLaunchKernel(queue, device, weigh, &one, NULL, 5, values, NULL));
  FAILS(INVALID_ARGUMENT, "ArgPtrs",
        olLaunchKernel(queue, device, weigh, &one, NULL, 5, NULL, NULL));
  const ol_kernel_launch_prop_t unknown[] = {{(ol_kernel_launch_prop_type_t)77, &yes},
                                             {OL_KERNEL_LAUNCH_PROP_TYPE_NONE, NULL}};
  FAILS(INVALID_ENUMERATION, "77",
        olLaunchKernel(queue, device, weigh, &one, unknown, 5, values, sizes));
  values[4] = NULL;
  FAILS(INVALID_NULL_POINTER, "ArgPtrs[4]",
        olLaunchKernel(queue, device, weigh, &one, NULL, 5, values, sizes));
  sizes[3] = sizeof(double);
  FAILS(INVALID_ARGUMENT, "parameter 3 ('scale') of kernel 'weigh' takes 4 bytes",
        olLaunchKernel(queue, device, weigh, &one, NULL, 5, values, sizes));
}

TEST(llvm_23_init_takes_arguments_and_devices_have_its_queries) {
  ol_init_args_t arguments = OL_INIT_ARGS_INIT;
  OK(olInit(NULL));
  OK(olInit(&arguments));
  OK(olShutDown());
  OK(olShutDown());
  arguments.NumPlatforms = 1;
  FAILS(INVALID_NULL_POINTER, "Platforms", olInit(&arguments));
  arguments.Platforms = &(ol_platform_backend_t){(ol_platform_backend_t)99};
  FAILS(INVALID_ENUMERATION, "99", olInit(&arguments));
  arguments.Size = 4;
  FAILS(INVALID_SIZE, "Size is 4", olInit(&arguments));

  assert_true(INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_SINGLE_FP_SUPPORT));
  assert_true(INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_DOUBLE_FP_SUPPORT));
  assert_int_equal(INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_HALF_FP_SUPPORT),
                   INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_HALF_FP_CONFIG) != 0);
  assert_in_range(INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_LANES), 1, 64);
}

TEST(llvm_23_an_event_has_times_on_any_queue_if_it_asks) {
  ol_event_handle_t start, end, plain;
  OK(olCreateEvent(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &start));
  OK(olSyncEvent(start));
  struct gate *gate = block_queue(queue);
  OK(olMemFill(queue, allocate(OL_ALLOC_TYPE_DEVICE, 1 << 16), 1, "", 1 << 16));
  OK(olCreateEvent(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &end));
  OK(olCreateEvent(queue, OL_EVENT_FLAGS_NONE, &plain));
  float milliseconds;
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "not finished",
        olGetEventElapsedTime(start, end, &milliseconds));
  usleep(20000); // the time to measure
  open_gate(gate);
  OK(olSyncQueue(queue));
  OK(olSyncEvent(end));
  OK(olGetEventElapsedTime(start, end, &milliseconds));
  assert_in_range(milliseconds, 19, 60000);
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "OL_EVENT_FLAGS_ENABLE_PROFILING",
        olGetEventElapsedTime(start, plain, &milliseconds));
  OK(olDestroyEvent(start));
  OK(olDestroyEvent(end));
  OK(olDestroyEvent(plain));
}

enum { ITEMS = 256, ROUNDS = 3 };

static uint32_t most_groups(ol_symbol_handle_t of) {
  ol_kernel_launch_size_args_t shape = grid(0, ITEMS);
  uint32_t most = 0;
  ol_result_t result = olGetKernelMaxCooperativeGroupCount(device, of, &shape, &most);
  if (!INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT)) {
    FAILS(UNSUPPORTED, "cooperative", result);
    SKIP("the device has no cooperative launch");
  }
  OK(result);
  assert_true(most >= INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS));
  return most;
}

static ol_result_t pass_around(ol_queue_handle_t on, uint32_t groups, unsigned *values,
                               const ol_kernel_launch_prop_t *properties) {
  ol_kernel_launch_size_args_t shape = grid(groups, ITEMS);
  return olLaunchKernel(on, device, kernel("pass_around"), &shape, properties, 2,
                        (void *[]){(void *)&values, &(unsigned){ROUNDS}},
                        (size_t[]){sizeof values, sizeof(unsigned)});
}

TEST(llvm_23_cooperative_launches_that_each_fill_the_device_meet_at_their_barriers) {
  uint32_t groups = most_groups(kernel("pass_around"));
  FAILS(INVALID_SIZE, "cooperative launch", pass_around(queue, groups + 1, NULL, cooperative));

  ol_queue_handle_t queues[2] = {queue};
  OK(olCreateQueue(device, &queues[1]));
  unsigned *values = allocate(OL_ALLOC_TYPE_MANAGED, sizeof *values * 2 * groups);
  for (unsigned i = 0; i < 2 * groups; i++)
    values[i] = 100 * (i % groups);
  for (size_t i = 0; i < 4; i++)
    OK(pass_around(queues[i % 2], groups, values + i % 2 * groups, cooperative));
  OK(olSyncQueue(queues[0]));
  OK(olSyncQueue(queues[1]));
  OK(olDestroyQueue(queues[1]));
  for (unsigned i = 0; i < 2 * groups; i++)
    assert_int_equal(values[i], 100 * ((i + 2 * ROUNDS) % groups) + 2 * ROUNDS);
}

TEST(llvm_23_a_launch_stays_cooperative_in_a_graph_and_in_a_burst) {
  enum { LAUNCHES = 40 };
  ol_kernel_launch_size_args_t one = grid(1, 1),
                               many = grid(most_groups(kernel("pass_around")) + 1, ITEMS);
  unsigned *value = allocate(OL_ALLOC_TYPE_HOST, sizeof *value);
  *value = 0;
  ol_graph_handle_t graph;
  OK(olBeginGraphRecording(queue));
  for (int i = 0; i < LAUNCHES; i++)
    OK(pass_around(queue, 1, value, cooperative));
  OK(olEndGraphRecording(queue, &graph));
  FAILS(INVALID_SIZE, "cooperative launch", olUpdateGraphKernelLaunch(graph, 0, NULL, 0, &many));
  OK(olUpdateGraphKernelLaunch(graph, 0, NULL, 0, &one));
  for (int i = 0; i < 3; i++)
    OK(olLaunchGraph(queue, graph));
  OK(olSyncQueue(queue));
  OK(olDestroyGraph(graph));
  assert_int_equal(*value, 3 * LAUNCHES * ROUNDS);
}

TEST(llvm_23_a_barrier_that_cannot_open_fails_the_launch_on_the_host) {
  if (backend != OL_PLATFORM_BACKEND_HOST)
    SKIP("a GPU does not recover from a trap");
  FAILS(BACKEND_FAILURE, "trapped", pass_around(NULL, 1, &(unsigned){0}, NULL));
  if (most_groups(kernel("leave_early")) < 2)
    SKIP("it needs two cores");
  ol_kernel_launch_size_args_t two = grid(2, 4);
  for (int by_trap = 0; by_trap < 2; by_trap++)
    FAILS(BACKEND_FAILURE, by_trap ? "trapped in group (1, 0, 0)" : "ended while others",
          olLaunchKernel(NULL, device, kernel("leave_early"), &two, cooperative, 1,
                         (void *[]){&by_trap}, (size_t[]){sizeof by_trap}));
}
