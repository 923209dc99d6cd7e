// Chooses a kernel's versions, and for each region of each whether it runs in vectors.
#include "base/arithmetic.h"
#include "host/plan/vectors.h"

#include <string.h>

enum {
  // The registers that a vector of floats takes, at most. LLVM splits the vector, which interleaves
  // their chains of operations.
  CC_WHOLE_REGISTERS = 4,
  CC_PADDED_REGISTERS = 2,
  // A group is whole if its size is a multiple of this, which is also the most lanes in a vector,
  // but for a warp of 64.
  WHOLE_WIDTH = 32,
  // The piece of a kernel that asks for y, since tiles are most often 16 wide.
  WHOLE_ROW_PIECE = 16,
  // However cheap its code, a padded vector needs a row of this many items to beat the scalar
  // version.
  CC_SHORTEST_ROW = 4,
  // An optimised kernel that has more instructions than this, in all its regions, is emitted in
  // parts.
  CC_ENTRY_SIZE = 2000,
  CC_REGION_OVERHEAD = 30, // or a loop's
  // One with more than this has no padded version, and its scalar one is hardly optimised. 200
  // barriers under conditions then compile in a third of the time.
  CC_LARGE_KERNEL = 6000,
};

static struct machine machine_of(LLVMValueRef model) {
  const char *features = format("%s,", text_attribute(model, "target-features"));
  if (strstr(features, "+avx512bw,") && strstr(features, "+avx512vl,"))
    return (struct machine){64, 32, .has_masked_moves = true, .has_mask_registers = true};
  if (strstr(features, "+avx2,"))
    return (struct machine){32, 16, .has_masked_moves = true};
  return (struct machine){.vector_bytes = 16, .registers = 16};
}

// Why an instruction cannot be part of a vector's code, or NULL.
static const char *obstacle_in(const struct plan *plan, LLVMValueRef instruction) {
  if (LLVMIsAAllocaInst(instruction))
    return "it has an array whose length is not constant";
  if (is_call_to(instruction, BUILTIN_BUFFER) &&
      plan->buffers[constant_operand(instruction, 0)].kind == BUFFER_TEMPORARY &&
      size_of(plan->buffers[constant_operand(instruction, 0)].type) > CC_PRIVATE_LIMIT)
    return "it has a very large private array";
  if (is_call_to(instruction, "__offramp_set_status"))
    return "it calls a function that is not inlined, and that may trap or exit";
  bool has_form = has_vector_form(LLVMTypeOf(instruction));
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    has_form &= has_vector_form(LLVMTypeOf(LLVMGetOperand(instruction, i)));
  return has_form ? NULL : "vectors cannot hold a type that it uses, such as long double";
}

static bool has_lane_operation(const struct cfg *cfg) {
  FOR_EACH (call, calls_of(cfg->function))
    if (is_lane_operation(call))
      return true;
  return false;
}

static bool counts_on_steps(LLVMValueRef function) {
  FOR_EACH (instruction, instructions_of(function))
    if (is_volatile_local(instruction))
      return true;
  return false;
}

static struct vector_region find_obstacle(const struct plan *plan, const struct cfg *cfg) {
  LLVMValueRef wait = find_wait(cfg);
  if (wait)
    return (struct vector_region){.reason = "an item may wait here for another, as for a lock",
                                  .culprit = wait};
  FOR_NODES (node, cfg->nodes)
    for (int i = 0; i < 2; i++)
      FOR_EACH (value, i ? node->body : node->phis)
        if (obstacle_in(plan, value))
          return (struct vector_region){.reason = obstacle_in(plan, value), .culprit = value};
  return (struct vector_region){0};
}

static struct vector_region plan_region(const struct program *program,
                                        const struct version *version, struct cfg *cfg) {
  struct vector_region region = find_obstacle(version->plan, cfg);
  if (region.reason)
    return region;
  const struct machine *machine = &program->machine;
  bool is_whole = version->kind == VERSION_WHOLE,
       needs_warp = has_lane_operation(cfg) || counts_on_steps(cfg->function);
  unsigned width =
      machine->vector_bytes / sizeof(float) * (is_whole ? CC_WHOLE_REGISTERS : CC_PADDED_REGISTERS);
  width = needs_warp ? program->compilation->lanes : width < WHOLE_WIDTH ? width : WHOLE_WIDTH;
  region.shapes = find_shapes(cfg, width, version->piece, is_whole);
  choose_methods(&region);
  if (!needs_warp) {
    struct cost cost = estimate_cost(machine, &region, false);
    if (cost.vector > cost.scalar)
      return (struct vector_region){.reason =
                                        "too much of its work is lane by lane for vectors to pay",
                                    .culprit = cost.dearest};
    if (choose_width(machine, &region) != width) {
      region.shapes = find_shapes(cfg, choose_width(machine, &region), version->piece, is_whole);
      choose_methods(&region);
    }
  }
  choose_prefetches(&region);
  return region;
}

static uint64_t private_bytes(const struct plan *plan) {
  uint64_t bytes = 0;
  for (unsigned i = FIRST_VALUE_BUFFER; i < plan->buffer_count; i++)
    bytes += plan->buffers[i].kind == BUFFER_PRIVATE ? size_of(plan->buffers[i].type) : 0;
  return bytes;
}

static uint64_t size_of_plan(const struct plan *plan) {
  uint64_t size = 0;
  for (unsigned i = 0; i < plan->region_count; i++) {
    size += CC_REGION_OVERHEAD;
    FOR_NODES (node, plan->regions[i].nodes)
      size += node->body.count + (node->is_loop_head ? CC_REGION_OVERHEAD : 0);
  }
  return size;
}

// Padding takes its share of a vector's time.
static unsigned find_shortest_row(const struct machine *machine, const struct version *version) {
  struct cost total = {0};
  for (unsigned i = 0; i < version->plan->region_count; i++) {
    if (!version->regions[i].shapes)
      continue;
    struct cost cost = estimate_cost(machine, &version->regions[i], true);
    total.vector += cost.vector * version->regions[i].shapes->piece;
    total.scalar += cost.scalar;
  }
  uint64_t row = larger((uint64_t)(total.vector / total.scalar) + 1, CC_SHORTEST_ROW);
  return smaller(row, smaller(version->piece, version->width));
}

static struct version *plan_version(const struct program *program, struct version model) {
  struct version *version = allocate(sizeof *version);
  *version = model;
  const struct plan *plan = version->plan;
  version->regions = allocate(plan->region_count * sizeof *version->regions);
  version->has_parts =
      program->is_optimized && plan->region_count > 1 && size_of_plan(plan) > CC_ENTRY_SIZE;
  const struct vector_region *ruin = NULL;
  for (unsigned i = 0; model.kind != VERSION_SCALAR && i < plan->region_count; i++) {
    struct cfg *cfg = build_cfg(plan->regions[i].function, (struct cuts){0});
    struct vector_region *region = &version->regions[i];
    *region = plan_region(program, version, cfg);
    if (private_bytes(plan) > CC_PRIVATE_LIMIT)
      *region = (struct vector_region){.reason = "very large private arrays live across a barrier"};
    if (region->shapes && region->shapes->width > version->width)
      version->width = region->shapes->width;
    ruin = !region->shapes && has_lane_operation(cfg) ? region : ruin;
  }
  // Only the scalar version can run a lane operation one item at a time.
  for (unsigned i = 0; ruin && i < plan->region_count; i++)
    version->regions[i] = *ruin;
  version->width = ruin ? 0 : version->width;
  if (version->kind == VERSION_PADDED && version->width)
    version->shortest_row = find_shortest_row(&program->machine, version);
  return version;
}

// Notes which axes and lanes the kernel asks for.
static struct version model_for(const struct kernel *kernel) {
  struct version model = {.plan = kernel->vector_plan, .axes = 1};
  FOR_EACH (function, reachable_functions(kernel->item))
    FOR_EACH (call, calls_of(function)) {
      // A failed assertion asks for every id.
      if (!is_call_to(call, BUILTIN_ID) ||
          LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call))))
        continue;
      uint64_t id = constant_operand(call, 0);
      model.axes = id < AXES && id >= model.axes ? id + 1 : model.axes;
      model.needs_true_slots |= id == ID_LANE;
    }
  return model;
}

static void plan_kernel(const struct program *program, struct kernel *kernel) {
  struct version **last = &kernel->versions;
  bool is_large = false;
  if (kernel->vector_plan) {
    struct version model = model_for(kernel);
    bool has_warps = kernel->cfg->has_lane_cuts || counts_on_steps(kernel->item);
    model.needs_true_slots |= has_warps;
    unsigned full = has_warps ? program->compilation->lanes : WHOLE_WIDTH;
    model.piece = model.axes > 1 && !has_warps ? WHOLE_ROW_PIECE : full;
    struct version *whole = plan_version(program, model);
    if (program->compilation->explains)
      explain_kernel(kernel, whole);
    model.kind = VERSION_PADDED;
    model.piece = model.axes > 1 ? MIN_PIECE : full;
    is_large = whole->width && whole->has_parts && size_of_plan(whole->plan) > CC_LARGE_KERNEL;
    struct version *both[] = {whole,
                              whole->width && !is_large ? plan_version(program, model) : NULL};
    for (size_t i = 0; i < COUNT_OF(both); i++)
      if (both[i] && both[i]->width) {
        *last = both[i];
        last = &both[i]->next;
      }
  } else if (program->compilation->explains) {
    explain_kernel(kernel, NULL);
  }
  *last = plan_version(
      program,
      (struct version){.kind = VERSION_SCALAR, .plan = kernel->plan, .axes = AXES, .piece = 1});
  // With lanes, hardly any group runs it, and it has a region for each of their operations.
  if (is_large || (last != &kernel->versions && kernel->cfg->has_lane_cuts))
    (*last)->is_unoptimized = (*last)->has_parts = true;
}

bool plan_vectors(struct program *program) {
  program->machine = machine_of(program->model);
  FOR_KERNELS (kernel, program)
    plan_kernel(program, kernel);
  return true;
}
