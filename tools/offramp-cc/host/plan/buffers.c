// Gives a buffer to each value that is live across a cut, and to each alloca.
#include "device/host/schedule.h"
#include "host/plan/plan.h"

// A fill or a copy of an interleaved array becomes an access for each element, up to this many.
enum { CC_EXPANDED_ELEMENTS = 256 };

// Whether a cut can come before the end of an alloca's lifetime. The search begins after `start`,
// or at the top of the node if that is NULL.
static bool lasts_until_cut(struct node *node, LLVMValueRef start, LLVMValueRef alloca,
                            unsigned mark) {
  FOR_EACH (instruction, node->body)
    if (start)
      start = instruction == start ? NULL : start;
    else if (is_intrinsic(instruction, "llvm.lifetime.end") &&
             LLVMGetOperand(instruction, 0) == alloca)
      return false;
  if (node->is_cut)
    return true;
  FOR_NODES (next, node->next)
    if (next->mark != mark) {
      next->mark = mark;
      if (lasts_until_cut(next, NULL, alloca, mark))
        return true;
    }
  return false;
}

static bool outlasts_region(struct cfg *cfg, LLVMValueRef alloca) {
  struct values starts = {0};
  FOR_EACH (user, users_of(alloca))
    if (info_of(cfg, user) && is_intrinsic(user, "llvm.lifetime.start"))
      values_add(&starts, user);
  if (!starts.count)
    values_add(&starts, alloca);
  FOR_EACH (start, starts)
    if (lasts_until_cut(info_of(cfg, start)->node, start, alloca, ++cfg->mark))
      return true;
  return false;
}

// Gathers all that uses an address or one that is an offset from it, but for those offsets.
static void find_accesses(LLVMValueRef address, struct values *found) {
  FOR_EACH (user, users_of(address))
    if (LLVMIsAGetElementPtrInst(user))
      find_accesses(user, found);
    else if (!is_intrinsic(user, "llvm.lifetime."))
      values_add(found, user);
}

static bool moves_whole_elements(LLVMValueRef call, LLVMValueRef alloca, unsigned size) {
  if (!LLVMIsAMemSetInst(call) && !LLVMIsAMemCpyInst(call))
    return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef base = base_of(LLVMGetOperand(call, i));
    LLVMAttributeRef aligned = LLVMGetCallSiteEnumAttribute(call, i + 1, attribute_kind("align"));
    // Another alloca might be interleaved by another size.
    if (base == alloca ? (aligned ? LLVMGetEnumAttributeValue(aligned) : 1) < size
                       : LLVMIsAAllocaInst(base) != NULL)
      return false;
  }
  return LLVMIsAConstantInt(LLVMGetOperand(call, 2)) && constant_operand(call, 2) % size == 0 &&
         constant_operand(call, 2) / size <= CC_EXPANDED_ELEMENTS;
}

static unsigned find_element_size(LLVMValueRef alloca) {
  struct values accesses = {0};
  find_accesses(alloca, &accesses);
  uint64_t size = 0;
  FOR_EACH (access, accesses) {
    if (!is_plain_access(access))
      continue;
    size = size ? size : size_of(accessed_type(access));
    if (size != size_of(accessed_type(access)) || LLVMGetAlignment(access) < size ||
        (LLVMIsAStoreInst(access) && base_of(LLVMGetOperand(access, 0)) == alloca))
      return 0;
  }
  if (!size || size > sizeof(uint64_t) || LLVMGetAlignment(alloca) < size)
    return 0;
  FOR_EACH (access, accesses)
    if (!is_plain_access(access) && !moves_whole_elements(access, alloca, size))
      return 0;
  return size;
}

static unsigned add_buffer(struct plan *plan, struct buffer buffer) {
  plan->buffers[plan->buffer_count] = buffer;
  return plan->buffer_count++;
}

// The regions at whose start a value is live.
struct uses {
  const struct region **at;
  size_t count, capacity;
};

// A phi shares a buffer with the values that flow into it where it can, which saves a copy in each
// round of a loop with barriers. `taken` has the regions at whose start the buffer is in use.
static void share_buffer(const struct plan *plan, LLVMValueRef value, unsigned number,
                         const struct map *uses, struct map *taken) {
  struct value_info *info = info_of(plan->cfg, value);
  const struct uses *own = map_get(uses, value);
  if (!own || info->buffer || !(is_scheduled(plan) || info->is_varying))
    return;
  for (size_t i = 0; i < own->count; i++)
    if (map_get(taken, own->at[i]))
      return;
  for (size_t i = 0; i < own->count; i++)
    map_put(taken, own->at[i], value);
  info->buffer = number;
  for (unsigned i = 0; LLVMIsAPHINode(value) && i < LLVMCountIncoming(value); i++)
    share_buffer(plan, LLVMGetIncomingValue(value, i), number, uses, taken);
  FOR_EACH (user, users_of(value))
    if (LLVMIsAPHINode(user))
      share_buffer(plan, user, number, uses, taken);
}

static void place_live_value(struct plan *plan, struct value_info *info, const struct map *uses) {
  LLVMTypeRef type = LLVMTypeOf(info->value);
  // With their own positions, different items make even a uniform value at different times.
  if (is_scheduled(plan) || info->is_varying) {
    unsigned number =
        add_buffer(plan, (struct buffer){BUFFER_BY_SLOT, .type = type == ir.i1 ? ir.i8 : type});
    share_buffer(plan, info->value, number, uses, &(struct map){0});
    return;
  }
  info->buffer = add_buffer(plan, (struct buffer){BUFFER_SHARED, .type = type});
  add_buffer(plan, plan->buffers[info->buffer]);
}

static void place_live_values(struct plan *plan) {
  struct map uses = {0};
  struct values live = {0};
  for (unsigned i = 0; i < plan->region_count; i++)
    FOR_EACH (value, plan->regions[i].live) {
      struct uses *own = map_get(&uses, value);
      if (!own) {
        map_put(&uses, value, own = allocate(sizeof *own));
        values_add(&live, value);
      }
      own->at = (const struct region **)make_room((void *)own->at, own->count, &own->capacity,
                                                  sizeof *own->at);
      own->at[own->count++] = &plan->regions[i];
    }
  FOR_EACH (value, live)
    if (!info_of(plan->cfg, value)->buffer)
      place_live_value(plan, info_of(plan->cfg, value), &uses);
}

void place_buffers(struct plan *plan) {
  struct cfg *cfg = plan->cfg;
  plan->buffers = allocate((FIRST_VALUE_BUFFER + 2 * cfg->values.count) * sizeof *plan->buffers);
  plan->buffers[BUFFER_NEXT_REGION] = (struct buffer){BUFFER_SHARED, .type = ir.i32};
  plan->buffers[BUFFER_IS_RUNNING] = (struct buffer){BUFFER_BY_SLOT, .type = ir.i8};
  plan->buffers[BUFFER_SCHEDULE] = (struct buffer){
      BUFFER_SHARED, .type = LLVMArrayType2(ir.i64, sizeof(struct schedule) / sizeof(uint64_t))};
  plan->buffer_count = FIRST_VALUE_BUFFER;
  place_live_values(plan);
  FOR_EACH (value, instructions_of(cfg->function))
    if (is_static_alloca(value))
      info_of(cfg, value)->buffer = add_buffer(
          plan, (struct buffer){outlasts_region(cfg, value) ? BUFFER_PRIVATE : BUFFER_TEMPORARY,
                                LLVMArrayType2(ir.i8, alloca_size(value)), LLVMGetAlignment(value),
                                find_element_size(value)});
}
