// Whether a region gains from vectors, and how wide they should be.
#include "host/plan/vectors.h"

// Rough costs, in tenths of a cycle for each item.
enum {
  CC_SCALAR_COST = 4,
  CC_SCALAR_CALL_COST = 150,  // or a division
  CC_SCALAR_BRANCH_COST = 40, // that depends on data, and so is often mispredicted
  // In a loop, neighbouring items' addresses go on together, so one item's are often far apart.
  CC_SCALAR_MISS_COST = 60,
  CC_SCALAR_CHAIN_COST = 80, // of a load whose address comes from the last round's, as in a search
  CC_SHUFFLED_COST = 4,
  CC_GATHER_COST = 12,
  CC_MASKED_GATHER_COST = 24,
  CC_LANE_COST = 30,
  // A loop is taken to go round this often. If its lanes leave as their data says, a vector goes
  // round this many times as often as the average item.
  CC_ROUNDS = 16,
  CC_IDLE_FACTOR = 3,
};

// How many instructions are searched for such a chain.
enum { CC_CHAIN_SEARCH = 64 };

// Limits on the width in a loop. The times are with AVX2.
enum {
  // The values that go round may take one in this many registers. With four floats, a sum of forces
  // takes 1.9 ms with 16 lanes and 2.1 with 32.
  CC_CARRIED_SHARE = 2,
  // The registers for a vector of floats, if lanes leave as their data says. Mandelbrot's loop
  // takes 3.1 ms with 16 lanes and 3.4 with 32; a binary GCD, 1.6 and 2.1. Not so where the loop
  // waits for gathers, roots or divisions: a binary search takes 5.7 and 4.2.
  CC_DIVERGENT_REGISTERS = 2,
  // And if each item reads its own record. k-means takes 2.3, 2.8 and 3.6 ms with 8, 16 and 32.
  CC_STREAM_REGISTERS = 1,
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

// `is_masked` if few of the vectors that come there are full.
static double vector_cost(const struct machine *machine, const struct vector_region *region,
                          LLVMValueRef instruction, bool is_masked) {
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
    return !is_masked                     ? CC_GATHER_COST
           : LLVMIsALoadInst(instruction) ? CC_MASKED_GATHER_COST
                                          : CC_LANE_COST;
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

// Whether `value` is computed from `load`, as far as the search goes.
static bool follows_from(LLVMValueRef value, LLVMValueRef load, struct map *seen) {
  if (value == load)
    return true;
  if (!LLVMIsAInstruction(value) || seen->count > CC_CHAIN_SEARCH || map_get(seen, value))
    return false;
  map_put(seen, value, value);
  FOR_EACH (operand, operands_of(value))
    if (follows_from(operand, load, seen))
      return true;
  return false;
}

// What one item at a time waits for a load in a loop, and a vector does not.
static double scalar_wait(const struct vector_region *region, LLVMValueRef instruction) {
  enum method method = operation_of(region, instruction)->method;
  if (method == METHOD_CONTIGUOUS && !is_in_frame(address_of(instruction)))
    return CC_SCALAR_MISS_COST;
  return method == METHOD_GATHER && LLVMIsALoadInst(instruction) &&
                 follows_from(address_of(instruction), instruction, &(struct map){0})
             ? CC_SCALAR_CHAIN_COST
             : 0;
}

struct cost estimate_cost(const struct machine *machine, const struct vector_region *region,
                          bool is_padded) {
  const struct shapes *shapes = region->shapes;
  struct cost total = {.scalar = 2 * CC_SCALAR_COST};
  double dearest = 0;
  bool *is_masked = allocate(shapes->cfg->nodes.count * sizeof *is_masked);
  FOR_NODES (node, shapes->cfg->nodes) {
    if (is_fatal(node))
      continue;
    const struct flow *flow = flow_of(shapes, node);
    is_masked[node->index] =
        !flow->parent
            ? is_padded
            : is_masked[flow->parent->index] ||
                  (flow->is_follower ? flow->partial : flow_of(shapes, flow->parent)->branch) ==
                      PARTS_BY_DATA;
    bool is_idle = has_idle_lanes(shapes, node);
    double rounds = rounds_of(node), vector_rounds = is_idle ? CC_IDLE_FACTOR * rounds : rounds;
    if (flow->branch == PARTS_BY_DATA)
      total.scalar += rounds * CC_SCALAR_BRANCH_COST;
    FOR_EACH (instruction, node->body) {
      double cost = vector_rounds *
                    vector_cost(machine, region, instruction, is_idle || is_masked[node->index]);
      total.scalar +=
          rounds * (scalar_cost(instruction) + (node->loop ? scalar_wait(region, instruction) : 0));
      total.vector += cost;
      if (cost > dearest) {
        dearest = cost;
        total.dearest = instruction;
      }
    }
  }
  return total;
}

// The most lanes that suit a loop.
static uint64_t width_for_loop(const struct machine *machine, const struct vector_region *region,
                               const struct node *head) {
  const struct shapes *shapes = region->shapes;
  uint64_t register_lanes = machine->vector_bytes / sizeof(float), bytes = 0;
  bool has_latency = false;
  for (size_t i = head->index; i <= head->loop->last->index; i++)
    FOR_EACH (instruction, shapes->cfg->nodes.at[i]->body) {
      enum method method = operation_of(region, instruction)->method;
      // Each lane follows a stream of its own through the cache.
      if (method == METHOD_GATHER && is_exact(shape_of(shapes, address_of(instruction))))
        return CC_STREAM_REGISTERS * register_lanes;
      has_latency |= method == METHOD_GATHER ||
                     (method == METHOD_VECTOR && scalar_cost(instruction) > CC_SCALAR_COST);
    }
  FOR_EACH (phi, head->phis)
    bytes += shape_of(shapes, phi).kind == SHAPE_VARYING ? size_of(LLVMTypeOf(phi)) : 0;
  uint64_t width =
      (uint64_t)machine->registers / CC_CARRIED_SHARE * machine->vector_bytes / (bytes ? bytes : 1);
  if (!has_idle_lanes(shapes, head))
    return width;
  // More lanes hide the waits, even if that takes all the registers.
  uint64_t most = has_latency ? CC_CARRIED_SHARE * width : CC_DIVERGENT_REGISTERS * register_lanes;
  return has_latency || most < width ? most : width;
}

// The deepest loops decide.
unsigned choose_width(const struct machine *machine, const struct vector_region *region) {
  double most_rounds = 0;
  FOR_NODES (node, region->shapes->cfg->nodes)
    most_rounds = rounds_of(node) > most_rounds ? rounds_of(node) : most_rounds;
  unsigned width = region->shapes->width, least = machine->vector_bytes / sizeof(float);
  FOR_NODES (node, region->shapes->cfg->nodes)
    while (node->is_loop_head && rounds_of(node) == most_rounds && width > least &&
           width > MIN_PIECE && width > width_for_loop(machine, region, node))
      width /= 2;
  return width;
}
