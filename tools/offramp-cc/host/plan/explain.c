// --explain: what in a kernel stays scalar or becomes a gather, and why, by source line.
#include "host/plan/vectors.h"

#include <inttypes.h>
#include <string.h>

struct explanation {
  const struct kernel *kernel;
  struct words said; // regions overlap, and unrolling repeats a line
};

static const char *place_of(LLVMValueRef instruction) {
  unsigned length = 0, line = instruction ? LLVMGetDebugLocLine(instruction) : 0;
  const char *file = line ? LLVMGetDebugLocFilename(instruction, &length) : NULL;
  return file ? format("%.*s:%u", (int)length, file, line) : NULL;
}

// The place of an instruction, or else of the next one that has any.
static const char *place_near(LLVMValueRef function, LLVMValueRef instruction) {
  for (LLVMValueRef at = instruction ? instruction : next_instruction(function, NULL); at;
       at = next_instruction(function, at))
    if (place_of(at))
      return place_of(at);
  return "offramp-cc";
}

static void say(struct explanation *explanation, const char *place, const char *text) {
  const char *line = format("%s: remark: kernel '%s': %s\n", place,
                            readable_name(explanation->kernel->name), text);
  for (size_t i = 0; i < explanation->said.count; i++)
    if (strcmp(explanation->said.at[i], line) == 0)
      return;
  words_append(&explanation->said, line);
  fputs(line, stderr);
}

// Follows a varying address back to what makes it so.
static const char *why_varying(const struct shapes *shapes, LLVMValueRef value) {
  if (LLVMIsAPHINode(value))
    return "depends on the way that the item has taken through a branch or a loop";
  if (LLVMIsALoadInst(value) && is_call_to(base_of(address_of(value)), BUILTIN_BUFFER))
    return "comes from private memory, or from data that was read before a barrier";
  if (LLVMIsALoadInst(value) || (LLVMIsACallInst(value) && !is_pure_call(value)) ||
      LLVMIsAAtomicRMWInst(value))
    return "depends on data";
  FOR_EACH (operand, operands_of(value))
    if (shape_of(shapes, operand).kind == SHAPE_VARYING)
      return why_varying(shapes, operand);
  return format("does not rise evenly with x, after %s",
                is_division(value) ? "a division" : "some arithmetic");
}

static const char *why_gather(const struct shapes *shapes, LLVMValueRef access) {
  struct shape address = shape_of(shapes, address_of(access));
  if (address.kind == SHAPE_LINEAR)
    return format("the addresses of neighbouring items are %" PRId64 " bytes apart",
                  address.stride);
  if (address.kind == SHAPE_SCALED)
    return "the addresses of neighbouring items are a variable distance apart";
  return format("its address %s", why_varying(shapes, address_of(access)));
}

// What is slow about an instruction, or NULL.
static const char *explain_instruction(const struct vector_region *region, LLVMValueRef value) {
  enum method method = operation_of(region, value)->method;
  if (method == METHOD_GATHER)
    return format("this %s, since %s",
                  LLVMIsALoadInst(value) ? "load is a gather" : "store is a scatter",
                  why_gather(region->shapes, value));
  if (method == METHOD_VECTOR && is_division(value) && bits_in(LLVMTypeOf(value)) > 32)
    return "this division runs lane by lane, since it has 64 bits";
  if (method != METHOD_BY_LANE)
    return NULL;
  if (callee_of(value))
    return format("this call runs lane by lane, since '%s' %s", source_name(callee_of(value)),
                  LLVMIsDeclaration(callee_of(value)) ? "has no vector form" : "is not inlined");
  if (LLVMIsAStoreInst(value) && is_plain_access(value) &&
      has_stride(shape_of(region->shapes, address_of(value)), 0))
    return "this store runs lane by lane, since a row's items have one address";
  bool is_special =
      LLVMIsAAtomicRMWInst(value) || LLVMIsAAtomicCmpXchgInst(value) ||
      ((LLVMIsALoadInst(value) || LLVMIsAStoreInst(value)) && !is_plain_access(value));
  return is_special ? "this access runs lane by lane, since it is atomic or volatile"
                    : "this runs lane by lane, since vectors cannot do it for its type";
}

static void explain_region(struct explanation *explanation, const struct vector_region *region,
                           LLVMValueRef function) {
  if (!region->shapes) {
    say(explanation, place_near(function, region->culprit),
        format("the code around here runs one item at a time, since %s", region->reason));
    return;
  }
  FOR_NODES (node, region->shapes->cfg->nodes) {
    const struct flow *flow = flow_of(region->shapes, node);
    if (flow->divergence == PARTS_BY_DATA)
      say(explanation, place_near(function, LLVMGetFirstInstruction(node->block)),
          format("this loop ends on each item's data, so %u items wait for the slowest of them",
                 region->shapes->width));
    FOR_EACH (value, node->body)
      if (!is_fatal(node) && explain_instruction(region, value))
        say(explanation, place_near(function, value), explain_instruction(region, value));
  }
}

void explain_kernel(const struct kernel *kernel, const struct version *whole) {
  struct explanation explanation = {.kernel = kernel};
  if (!whole) {
    say(&explanation, place_near(kernel->item, NULL),
        kernel->plan->cfg->has_lone_items
            ? "runs one item at a time, since it is very long and has a lock"
            : "runs one item at a time, since it is not optimised, or has a sanitizer or "
              "-fno-vectorize");
    return;
  }
  const struct plan *plan = whole->plan;
  if (whole->width)
    say(&explanation, place_near(plan->regions[0].function, NULL),
        format("runs in vectors of up to %u items, at full speed in groups of a multiple of %u%s",
               whole->width, whole->width > whole->piece ? whole->width : whole->piece,
               whole->axes > 1 ? format(" whose size in x is a multiple of %u", whole->piece)
                               : " along x"));
  for (unsigned i = 0; i < plan->region_count; i++)
    explain_region(&explanation, &whole->regions[i], plan->regions[i].function);
}
