// Whether a region gains from vectors, and how wide they should be.
#include "host/plan/vectors.h"

// Rough costs, in tenths of a cycle for each item.
enum {
  CC_SCALAR_COST = 4,
  CC_SCALAR_CALL_COST = 150,  // or a division
  CC_SCALAR_BRANCH_COST = 40, // that depends on data, and so is often mispredicted
  // In a loop, neighbouring items' addresses go on together, so one item's are often far apart.
  CC_SCALAR_MISS_COST = 60,
  CC_SHUFFLED_COST = 4,
  CC_GATHER_COST = 12,
  CC_LANE_COST = 30,
  // A loop is taken to go round this often. If its lanes leave as their data says, a vector goes
  // round this many times as often as the average item.
  CC_ROUNDS = 16,
  CC_IDLE_FACTOR = 3,
};

static double scalar_cost(LLVMValueRef instruction) {
  if (LLVMIsAGetElementPtrInst(instruction) || is_call_to(instruction, BUILTIN_ID) ||
      is_call_to(instruction, BUILTIN_LOCAL) || is_call_to(instruction, BUILTIN_BUFFER) ||
      opcode_of(instruction) == LLVMZExt || opcode_of(instruction) == LLVMSExt)
    return 0;
  if (is_division(instruction) || opcode_of(instruction) == LLVMFDiv ||
      is_intrinsic(instruction, "llvm.sqrt.") || LLVMIsAAtomicRMWInst(instruction))
    return CC_SCALAR_CALL_COST / 4.0;
  return LLVMIsACallInst(instruction) && !elementwise_form_of(instruction) ? CC_SCALAR_CALL_COST
                                                                           : CC_SCALAR_COST;
}

static double vector_cost(const struct machine *machine, const struct vector_region *region,
                          LLVMValueRef instruction) {
  double cost = scalar_cost(instruction);
  switch (operation_of(region, instruction)->method) {
  case METHOD_ONCE:
  case METHOD_BY_PIECE:
    return cost / region->shapes->piece;
  case METHOD_BY_LANE:
    return cost + CC_LANE_COST;
  case METHOD_STRIDED:
  case METHOD_GROUPED:
    return CC_SHUFFLED_COST;
  case METHOD_GATHER:
    return CC_GATHER_COST;
  default:
    return 1.5 * cost * sizeof(float) / machine->vector_bytes;
  }
}

static double rounds_of(const struct node *node) {
  double rounds = 1;
  for (const struct loop *loop = node->loop; loop; loop = loop->parent)
    rounds *= CC_ROUNDS;
  return rounds;
}

static bool has_idle_lanes(const struct shapes *shapes, const struct node *node) {
  for (const struct loop *loop = node->loop; loop; loop = loop->parent)
    if (flow_of(shapes, loop->head)->divergence == PARTS_BY_DATA)
      return true;
  return false;
}

LLVMValueRef find_undue_cost(const struct machine *machine, const struct vector_region *region) {
  const struct shapes *shapes = region->shapes;
  double scalar = 2 * CC_SCALAR_COST, vector = 0, dearest = 0;
  LLVMValueRef culprit = NULL;
  FOR_NODES (node, shapes->cfg->nodes) {
    double rounds = is_fatal(node) ? 0 : rounds_of(node);
    double vector_rounds = has_idle_lanes(shapes, node) ? CC_IDLE_FACTOR * rounds : rounds;
    if (flow_of(shapes, node)->branch == PARTS_BY_DATA)
      scalar += rounds * CC_SCALAR_BRANCH_COST;
    FOR_EACH (instruction, node->body) {
      double cost = vector_rounds * vector_cost(machine, region, instruction);
      scalar += rounds * scalar_cost(instruction);
      if (node->loop && operation_of(region, instruction)->method == METHOD_CONTIGUOUS &&
          !is_in_frame(address_of(instruction)))
        scalar += rounds * CC_SCALAR_MISS_COST;
      vector += cost;
      if (cost > dearest) {
        dearest = cost;
        culprit = instruction;
      }
    }
  }
  return vector > scalar ? culprit : NULL;
}

// The bytes for each lane that the values carried round the deepest loops take.
static uint64_t carried_bytes(const struct shapes *shapes) {
  uint64_t most = 0;
  double most_rounds = 0;
  FOR_NODES (node, shapes->cfg->nodes) {
    if (!node->is_loop_head || rounds_of(node) < most_rounds)
      continue;
    uint64_t bytes = 0;
    FOR_EACH (phi, node->phis)
      bytes += shape_of(shapes, phi).kind == SHAPE_VARYING ? size_of(LLVMTypeOf(phi)) : 0;
    most = rounds_of(node) > most_rounds || bytes > most ? bytes : most;
    most_rounds = rounds_of(node);
  }
  return most;
}

unsigned choose_width(const struct machine *machine, const struct vector_region *region) {
  unsigned width = region->shapes->width, least = machine->vector_bytes / sizeof(float);
  uint64_t bytes = carried_bytes(region->shapes);
  while (width > least && width > MIN_PIECE &&
         bytes * width > (uint64_t)machine->registers * machine->vector_bytes)
    width /= 2;
  return width;
}
