// Loop fission. A loop that only adds to many separate sums, as in a matrix product with a block of
// them for each item, runs several times. Each pass takes as many sums as the registers hold, and
// LLVM drops what it computes for the others.
#include "host/plan/vectors.h"

// A pass has sums for half the registers, and leaves the rest to their operands.
enum { CC_REGISTERS_PER_SUM = 2, CC_OPERATIONS_PER_SUM = 2 };

// Whether a value of the loop depends on no varying phi but `sum`.
static bool has_one_sum(const struct shapes *shapes, const struct loop *loop, LLVMValueRef value,
                        LLVMValueRef sum) {
  const struct value_info *info = info_of(shapes->cfg, value);
  if (!info || !loop_contains(loop, info->node) || shape_of(shapes, value).kind != SHAPE_VARYING)
    return true;
  if (LLVMIsAPHINode(value))
    return value == sum;
  FOR_EACH (operand, operands_of(value))
    if (!has_one_sum(shapes, loop, operand, sum))
      return false;
  return true;
}

// Whether it costs little to do in every pass, and has no effect.
static bool may_repeat(const struct vector_region *region, LLVMValueRef instruction) {
  if (LLVMIsALoadInst(instruction))
    return is_exact(shape_of(region->shapes, address_of(instruction))) &&
           (is_exact(shape_of(region->shapes, instruction)) ||
            operation_of(region, instruction)->method == METHOD_CONTIGUOUS);
  return operation_of(region, instruction)->method <= METHOD_VECTOR &&
         LLVMTypeOf(instruction) != ir.none && !is_division(instruction) &&
         opcode_of(instruction) != LLVMFDiv;
}

unsigned sums_per_pass(const struct machine *machine, const struct vector_region *region,
                       const struct node *head) {
  const struct shapes *shapes = region->shapes;
  const struct flow *flow = flow_of(shapes, head);
  const struct node *body = head->loop->last;
  if (body != head->next.at[0] || flow->divergence || flow->exits.count != 1 ||
      !flow->exits.at[0]->phis.count)
    return 0;
  uint64_t sums = 0, bytes = 0, operations = 0;
  FOR_EACH (phi, head->phis) {
    bool is_sum = shape_of(shapes, phi).kind == SHAPE_VARYING;
    sums += is_sum;
    bytes += is_sum ? size_of(LLVMTypeOf(phi)) * shapes->width : 0;
  }
  FOR_EACH (instruction, body->body) {
    if (!may_repeat(region, instruction))
      return 0;
    operations += operation_of(region, instruction)->method == METHOD_VECTOR;
  }
  uint64_t room = (uint64_t)machine->registers * machine->vector_bytes;
  if (!bytes || bytes < room || operations > CC_OPERATIONS_PER_SUM * sums)
    return 0;
  FOR_EACH (phi, head->phis)
    if (!has_one_sum(shapes, head->loop, incoming_value(phi, body), phi))
      return 0;
  return sums * room / CC_REGISTERS_PER_SUM / bytes;
}
