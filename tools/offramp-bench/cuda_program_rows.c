// Programs, their kernels, and devices, against the CUDA driver.
#include "cuda_trial.h"

#include <stdio.h>
#include <stdlib.h>

enum { MANY_KERNELS = 1000, NAME_SIZE = 24, PART_SMS = 16 };

//===-- Programs ----------------------------------------------------------------------------===//

struct cubin {
  void *bytes;
  size_t size;
};

// Kernels `k0`, `k1` and so on, each of which does what the frame's counting kernel does. They are
// compiled here, once, so that the rows time loading and not the driver's compiler or its cache.
static struct cubin compile(size_t kernel_count) {
  char *text;
  size_t size;
  FILE *ptx = open_memstream(&text, &size);
  if (!ptx)
    die("no room for a program's text");
  fputs(".version 7.0\n.target sm_75\n.address_size 64\n", ptx);
  for (size_t i = 0; i < kernel_count; i++)
    fprintf(ptx,
            ".visible .entry k%zu(.param .u64 counter) {\n"
            "  .reg .u64 address; .reg .u32 value;\n"
            "  ld.param.u64 address, [counter];\n"
            "  cvta.to.global.u64 address, address;\n"
            "  ld.global.u32 value, [address];\n"
            "  add.u32 value, value, 1;\n"
            "  st.global.u32 [address], value;\n"
            "  ret;\n"
            "}\n",
            i);
  fclose(ptx);
  CUlinkState linker; // owns the cubin, so it stays
  struct cubin cubin;
  CU(cuLinkCreate(0, NULL, NULL, &linker));
  CU(cuLinkAddData(linker, CU_JIT_INPUT_PTX, text, size + 1, "kernels", 0, NULL, NULL));
  CU(cuLinkComplete(linker, &cubin.bytes, &cubin.size));
  free(text);
  return cubin;
}

// The program of the row at hand, which has the row's size in kernels.
static struct {
  const struct cubin *cubin;
  ol_program_handle_t ours;
  CUmodule theirs;
  ol_symbol_handle_t our_kernels[MANY_KERNELS];
  CUfunction their_kernels[MANY_KERNELS];
  char names[MANY_KERNELS][NAME_SIZE];
} program;

static void choose_cubin(struct trial *trial) {
  static struct cubin cubins[2];
  size_t count = trial->row->size;
  struct cubin *cubin = &cubins[count == MANY_KERNELS];
  if (!cubin->bytes) {
    CU(cuCtxSetCurrent(driver.context));
    *cubin = compile(count);
    CU(cuCtxSetCurrent(trial->is_ours ? NULL : driver.context));
    for (size_t i = 0; i < count; i++)
      snprintf(program.names[i], NAME_SIZE, "k%zu", i);
  }
  program.cubin = cubin;
}

static void load(const struct trial *trial) {
  EITHER(olCreateProgram(gpu, program.cubin->bytes, program.cubin->size, &program.ours),
         cuModuleLoadData(&program.theirs, program.cubin->bytes));
}

static void find(const struct trial *trial, size_t index) {
  const char *name = program.names[index];
  EITHER(olGetSymbol(program.ours, name, OL_SYMBOL_KIND_KERNEL, &program.our_kernels[index]),
         cuModuleGetFunction(&program.their_kernels[index], program.theirs, name));
}

static void unload(struct trial *trial) {
  EITHER(olDestroyProgram(program.ours), cuModuleUnload(program.theirs));
}

static void load_and_unload(struct trial *trial) {
  load(trial);
  find(trial, 0);
  unload(trial);
}

static void find_each(const struct trial *trial) {
  for (size_t i = 0; i < trial->row->size; i++)
    find(trial, i);
}

static void find_each_anew(struct trial *trial) {
  UNTIMED(load(trial));
  find_each(trial);
  UNTIMED(unload(trial));
}

static void load_whole(struct trial *trial) {
  choose_cubin(trial);
  load(trial);
  find_each(trial);
}

static void find_again(struct trial *trial) { find(trial, trial->round % trial->row->size); }

// Each batch has a new program, so none of these kernels has been launched before.
static void launch_each(struct trial *trial) {
  struct trial each = *trial;
  for (size_t i = 0; i < trial->row->size; i++) {
    each.launcher.kernel = program.our_kernels[i];
    each.kernel = program.their_kernels[i];
    trial_launch(&each, 0);
  }
  trial->launches = each.launches;
}

//===-- Kernels and devices -----------------------------------------------------------------===//

static void best_group_size(struct trial *trial) {
  size_t our_items = 0;
  int groups, their_items = 0;
  EITHER(olCalculateOptimalOccupancy(gpu, trial->launcher.kernel, 0, &our_items),
         cuOccupancyMaxPotentialBlockSize(&groups, &their_items, trial->kernel, NULL, 0, 0));
  EXPECT(our_items || their_items);
}

static void resident_groups(struct trial *trial) {
  uint32_t groups = 0;
  EITHER(olGetKernelMaxCooperativeGroupCount(gpu, trial->launcher.kernel, &single_item, &groups),
         cuOccupancyMaxActiveBlocksPerMultiprocessor((int *)&groups, trial->kernel, 1, 0));
  EXPECT(groups);
}

static void count_units(struct trial *trial) {
  uint32_t units = 0;
  EITHER(
      olGetDeviceInfo(gpu, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof units, &units),
      cuDeviceGetAttribute((int *)&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, driver.device));
  EXPECT(units);
}

static void free_memory(struct trial *trial) {
  size_t bytes = 0;
  EITHER(olGetDeviceInfo(gpu, OL_DEVICE_INFO_GLOBAL_MEM_FREE, sizeof bytes, &bytes),
         cuMemGetInfo(&bytes, &(size_t){0}));
  EXPECT(bytes);
}

static void stack_limit(struct trial *trial) {
  size_t bytes = 0;
  EITHER(olGetDeviceLimit(gpu, OL_DEVICE_LIMIT_STACK_SIZE, &bytes),
         cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE));
  EITHER(olSetDeviceLimit(gpu, OL_DEVICE_LIMIT_STACK_SIZE, bytes),
         cuCtxSetLimit(CU_LIMIT_STACK_SIZE, bytes));
}

static void use_our_part(void) {
  ol_device_partition_property_t split = {OL_DEVICE_PARTITION_BY_COUNTS, PART_SMS};
  ol_device_handle_t part;
  ol_queue_handle_t queue;
  CHECK(olPartitionDevice(gpu, &split, 1, 1, &part, NULL));
  CHECK(olCreateQueue(part, &queue));
  CHECK(olDestroyQueue(queue));
  CHECK(olReleaseDevice(part));
}

static void use_a_part(struct trial *trial) {
  if (trial->is_ours) {
    use_our_part();
    return;
  }
  CUdevResource whole, part;
  CUdevResourceDesc description;
  CUgreenCtx green;
  CUstream stream;
  CU(cuDeviceGetDevResource(driver.device, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CU(cuDevSmResourceSplitByCount(&part, &(unsigned){1}, &whole, NULL, 0, PART_SMS));
  CU(cuDevResourceGenerateDesc(&description, &part, 1));
  CU(cuGreenCtxCreate(&green, description, driver.device, CU_GREEN_CTX_DEFAULT_STREAM));
  CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  CU(cuStreamDestroy(stream));
  CU(cuGreenCtxDestroy(green));
}

static const struct call_row rows[] = {
    {COUNTED_ROW("gpu: launch 1,000 kernels once each", 1.15, 1), launch_each, MANY_KERNELS,
     load_whole, .check = unload},
    ROW("program of 1, load + unload", load_and_unload, 1, choose_cubin),
    ROW("program of 1,000, load + unload", load_and_unload, MANY_KERNELS, choose_cubin),
    ROW("program of 1,000, find each kernel", find_each_anew, MANY_KERNELS, choose_cubin),
    ROW("program of 1,000, find one again", find_again, MANY_KERNELS, load_whole, unload),
    ROW("kernel, best group size", best_group_size),
    ROW("kernel, resident groups", resident_groups),
    ROW("device, query its units", count_units),
    ROW("device, query free memory", free_memory),
    ROW("device, get + set a limit", stack_limit),
    ROW("device, split + queue + release", use_a_part),
};

CALL_SUITE(cuda_program_suite);
