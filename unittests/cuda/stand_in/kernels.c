// Twins of the GPU kernels that the stand-in can run.
#include "base/macros.h"
#include "base/wait.h"
#include "cuda/kernels/fill.h"
#include "cuda/kernels/transfer.h"
#include "formats/gpu_print_buffer.h"
#include "internal.h"

#include <string.h>

static uint64_t first_argument(const struct kernel_run *run) {
  uint64_t value = 0;
  memcpy(&value, run->arguments, run->twin->parameters[0]);
  return value;
}

static CUresult do_nothing(struct kernel_run *run) {
  (void)run;
  return CUDA_SUCCESS;
}

static CUresult multiply_add(struct kernel_run *run) {
  uint32_t numbers[3]; // the count, the factor and the addend
  memcpy(numbers, run->arguments + sizeof(CUdeviceptr), sizeof numbers);
  uint64_t items = (uint64_t)run->groups[0] * run->items[0];
  uint64_t count = items < numbers[0] ? items : numbers[0];
  uint32_t *values = translate(first_argument(run), count * sizeof *values);
  EXPECT(values || !count, ILLEGAL_ADDRESS);
  for (uint64_t i = 0; i < count; i++) // atomically, since a test may watch a word change
    __atomic_store_n(&values[i], values[i] * numbers[1] + numbers[2], __ATOMIC_RELAXED);
  return CUDA_SUCCESS;
}

static CUresult await_flag(struct kernel_run *run) {
  uint32_t *flag = translate(first_argument(run), sizeof *flag);
  EXPECT(flag, ILLEGAL_ADDRESS);
  EXPECT(__atomic_load_n(flag, __ATOMIC_ACQUIRE), NOT_READY);
  return CUDA_SUCCESS;
}

static CUresult trap_if(struct kernel_run *run) {
  EXPECT(!first_argument(run), LAUNCH_FAILED);
  return CUDA_SUCCESS;
}

// On the GPU's clock it takes exactly that long, however late it is seen to end.
static CUresult take_nanoseconds(struct kernel_run *run) {
  run->operation.end = run->operation.start + first_argument(run);
  EXPECT(now_ns() >= run->operation.end, NOT_READY);
  return CUDA_SUCCESS;
}

static CUresult store_byte(struct kernel_run *run) {
  uint32_t *target = translate(first_argument(run), sizeof *target);
  EXPECT(target, ILLEGAL_ADDRESS);
  *target = (uint8_t)run->arguments[sizeof(CUdeviceptr)];
  return CUDA_SUCCESS;
}

// As an OpenMP kernel that reduces, whose first argument is the teams' slots.
static CUresult add_to_both(struct kernel_run *run) {
  CUdeviceptr arguments[3];
  memcpy(arguments, run->arguments, sizeof arguments);
  EXPECT(translate(arguments[0], run->groups[0] * sizeof(int64_t)), ILLEGAL_ADDRESS);
  for (int i = 1; i <= 2 && arguments[i]; i++) {
    int64_t *original = translate(arguments[i], sizeof *original);
    EXPECT(original, ILLEGAL_ADDRESS);
    *original += i;
  }
  return CUDA_SUCCESS;
}

static CUresult pass_around(struct kernel_run *run) {
  EXPECT(run->is_cooperative, LAUNCH_FAILED);
  uint32_t groups = run->groups[0], rounds;
  memcpy(&rounds, run->arguments + sizeof(CUdeviceptr), sizeof rounds);
  uint32_t *values = translate(first_argument(run), groups * sizeof *values);
  EXPECT(values, ILLEGAL_ADDRESS);
  while (rounds--) {
    for (uint32_t i = 0, first = values[0]; i < groups; i++)
      values[i] = (i + 1 < groups ? values[i + 1] : first) + 1;
  }
  return CUDA_SUCCESS;
}

static CUresult mark_sm(struct kernel_run *run) {
  uint8_t *marks = translate(first_argument(run), SM_COUNT);
  EXPECT(marks, ILLEGAL_ADDRESS);
  for (unsigned sm = 0; sm < SM_COUNT; sm++)
    marks[sm] |= run->operation.sms >> sm & 1;
  return CUDA_SUCCESS;
}

// Through Offramp's buffer if the module has one, and else through the driver's.
static CUresult print_greeting(struct kernel_run *run) {
  CUdeviceptr address = module_pointer(run->module, GPU_PRINT_VARIABLE);
  if (!address) {
    module_greet(run->module);
    return CUDA_SUCCESS;
  }
  static const union {
    char text[24];
    uint64_t words[3];
  } format = {GREETING};
  struct gpu_print_buffer *buffer = translate(address, sizeof *buffer);
  EXPECT(buffer, ILLEGAL_ADDRESS);
  uint64_t size = 1 + COUNT_OF(format.words);
  uint64_t start = __atomic_fetch_add(&buffer->positioned, size, __ATOMIC_ACQ_REL);
  for (uint64_t i = 1; i < size; i++)
    buffer->words[(start + i) % buffer->capacity] = format.words[i - 1];
  __atomic_store_n(&buffer->words[start % buffer->capacity], GPU_PRINT_OUTPUT + size,
                   __ATOMIC_RELEASE);
  return CUDA_SUCCESS;
}

// Small fills go through the kernel's own code, item by item. Its stride would make large ones
// slow.
static CUresult fill(struct kernel_run *run) {
  struct fill_arguments arguments;
  memcpy(&arguments, run->arguments, sizeof arguments);
  struct fill_shape shape = arguments.shape;
  char *target = translate(shape.target, (shape.height - 1) * shape.pitch + shape.width);
  EXPECT(target && run->items[0] * run->items[1] == CUDA_FILL_GROUP_ITEMS, ILLEGAL_ADDRESS);
  const void *pattern =
      shape.period <= CUDA_FILL_INLINE_PATTERN ? (char *)arguments.pattern : target;
  uint64_t items = (uint64_t)run->groups[0] * run->items[0];
  shape.target = (uint64_t)target;
  for (uint64_t row = 0; shape.width > 2 * MIB && row < shape.height; row++)
    repeat(target + row * shape.pitch, shape.width, pattern, shape.period);
  uint64_t rows = (uint64_t)run->groups[1] * run->items[1];
  for (uint64_t row = 0; shape.width <= 2 * MIB && row < rows; row++) {
    for (uint64_t column = 0; column < items && column < shape.columns; column++)
      fill_column(shape, pattern, column, row, rows);
  }
  return CUDA_SUCCESS;
}

static CUresult transfer(struct kernel_run *run) {
  struct transfer_arguments arguments;
  memcpy(&arguments, run->arguments, sizeof arguments);
  bool has_source = arguments.source;
  arguments.target = (uint64_t)translate(arguments.target, arguments.size);
  arguments.source = has_source ? (uint64_t)translate(arguments.source, arguments.size) : 0;
  EXPECT(arguments.target && has_source == !!arguments.source, ILLEGAL_ADDRESS);
  for (uint32_t item = 0; item < run->groups[0] * run->items[0]; item++)
    transfer_item(&arguments, item);
  return CUDA_SUCCESS;
}

static CUresult construct(struct kernel_run *run) {
  return module_log_calls(run->module, "__init_array_");
}
static CUresult destruct(struct kernel_run *run) {
  return module_log_calls(run->module, "__fini_array_");
}

const struct twin *twin_find(const char *name) {
  static const struct twin twins[] = {
      {"do_nothing", do_nothing, {0}},
      {"multiply_add", multiply_add, {8, 4, 4, 4}},
      {"await_flag", await_flag, {8}},
      {"trap_if", trap_if, {4}},
      {"take_nanoseconds", take_nanoseconds, {8}},
      {"store_byte", store_byte, {8, 1}},
      {"add_to_both", add_to_both, {8, 8, 8}},
      {"pass_around", pass_around, {8, 4}},
      {"mark_sm", mark_sm, {8}},
      {"print_greeting", print_greeting, {0}},
      {FILL_KERNEL_NAME, fill, {sizeof(struct fill_arguments)}},
      {TRANSFER_KERNEL_NAME, transfer, {sizeof(struct transfer_arguments)}},
      {"nvptx$device$init", construct, {0}},
      {"nvptx$device$fini", destruct, {0}},
  };
  for (size_t i = 0; i < COUNT_OF(twins); i++) {
    if (strcmp(twins[i].name, name) == 0)
      return &twins[i];
  }
  return NULL;
}
