// Finds the loops of an OpenMP program that may go on until another thread does something. To take
// a loop for one that is none costs time, or a needless warning.
#include "host/analysis/analysis.h"
#include "warps/openmp.h"
#include "warps/warps.h"

// After these, even a plain read may see what another thread has stored.
#define FLUSHING_CALLS "__kmpc_flush __kmpc_critical* omp_*set*_lock omp_test*_lock __atomic_*"

enum watching { WATCHES_NOTHING, WATCHES_VALUE, WATCHES_MEMORY };

// The program's functions that watch something, and their declarations in its other files.
static struct map watchers;

static bool is_counting(LLVMValueRef at) {
  return LLVMIsAAtomicRMWInst(at) && !LLVMIsNull(LLVMGetOperand(at, 1)) &&
         (LLVMGetAtomicRMWBinOp(at) == LLVMAtomicRMWBinOpAdd ||
          LLVMGetAtomicRMWBinOp(at) == LLVMAtomicRMWBinOpSub);
}

static bool is_atomic_write(LLVMValueRef at) {
  return LLVMIsAAtomicRMWInst(at) || LLVMIsAAtomicCmpXchgInst(at);
}

// How an instruction may learn of what another thread has done.
static enum watching watching_of(LLVMValueRef at) {
  if (LLVMIsAFenceInst(at))
    return WATCHES_MEMORY;
  if (!LLVMIsACallInst(at))
    return LLVMGetFirstUse(at) &&
                   (is_atomic_write(at) || (LLVMIsALoadInst(at) && !is_plain_access(at)))
               ? WATCHES_VALUE
               : WATCHES_NOTHING;
  if (!callee_of(at))
    return LLVMIsAInlineAsm(LLVMGetCalledValue(at)) ? WATCHES_NOTHING : WATCHES_VALUE;
  return calls_any(at, FLUSHING_CALLS) || map_get(&watchers, callee_of(at)) ? WATCHES_MEMORY
                                                                            : WATCHES_NOTHING;
}

static bool watches(LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (watching_of(at))
      return true;
  return false;
}

static void add_watcher(const LLVMModuleRef *modules, size_t count, LLVMValueRef function) {
  for (size_t i = 0; i < count; i++) {
    LLVMValueRef namesake = modules[i] ? LLVMGetNamedFunction(modules[i], name_of(function)) : NULL;
    if (namesake && LLVMIsDeclaration(namesake))
      map_put(&watchers, namesake, namesake);
  }
  map_put(&watchers, function, function);
}

static void find_watchers(const LLVMModuleRef *modules, size_t count) {
  for (size_t before = SIZE_MAX; before != watchers.count;) {
    before = watchers.count;
    for (size_t i = 0; i < count; i++)
      for (LLVMValueRef function = modules[i] ? LLVMGetFirstFunction(modules[i]) : NULL; function;
           function = LLVMGetNextFunction(function))
        if (!map_get(&watchers, function) && watches(function))
          add_watcher(modules, count, function);
  }
}

//===-- One loop ----------------------------------------------------------------------------===//

struct search {
  const struct cfg *cfg;
  const struct loop *loop;
  struct values instructions; // of the loop
  struct map steered;         // those of them that depend on what it watches
  bool has_steered_branch;
  bool polls; // it watches one place in every round
};

static bool is_stored_in_pointer(LLVMValueRef address) {
  FOR_EACH (user, users_of(address))
    if (LLVMIsAStoreInst(user) ? address_of(user) != address
                               : base_of(user) != user && is_stored_in_pointer(user))
      return true;
  return false;
}

// At -O0 a pointer is loaded anew for each use.
static bool may_overlap(LLVMValueRef left, LLVMValueRef right) {
  left = base_of(left);
  right = base_of(right);
  if (LLVMIsALoadInst(left) && LLVMIsALoadInst(right))
    return may_overlap(address_of(left), address_of(right));
  return left == right ||
         (LLVMIsALoadInst(left) && LLVMIsAAllocaInst(right) && is_stored_in_pointer(right)) ||
         (LLVMIsALoadInst(right) && LLVMIsAAllocaInst(left) && is_stored_in_pointer(left));
}

// Of a load or a store, or a copy of a struct; else NULL.
static LLVMValueRef source_of(LLVMValueRef at) {
  return LLVMIsALoadInst(at)     ? address_of(at)
         : LLVMIsAMemCpyInst(at) ? LLVMGetOperand(at, 1)
                                 : NULL;
}
static LLVMValueRef target_of(LLVMValueRef at) {
  return LLVMIsAStoreInst(at) || LLVMIsAMemCpyInst(at) ? address_of(at) : NULL;
}

static bool is_in_loop(const struct search *search, LLVMValueRef value) {
  const struct value_info *info = info_of(search->cfg, value);
  return info && loop_contains(search->loop, info->node);
}

// Whether the thread's own doing may give an instruction other operands from round to round.
static bool has_changing_operand(const struct search *search, LLVMValueRef instruction,
                                 struct map *seen) {
  FOR_EACH (value, operands_of(instruction)) {
    if (!is_in_loop(search, value) || map_get(seen, value))
      continue;
    map_put(seen, value, value);
    if (LLVMIsAPHINode(value) || LLVMIsACallInst(value) || is_atomic_write(value) ||
        has_changing_operand(search, value, seen))
      return true;
    if (LLVMIsALoadInst(value))
      FOR_EACH (at, search->instructions)
        if (target_of(at) && may_overlap(target_of(at), address_of(value)))
          return true;
  }
  return false;
}

static bool is_same_each_round(const struct search *search, LLVMValueRef instruction) {
  return !has_changing_operand(search, instruction, &(struct map){0});
}

static void steer(struct search *search, LLVMValueRef value);

static void steer_loads(struct search *search, LLVMValueRef address) {
  FOR_EACH (at, search->instructions)
    if (source_of(at) && may_overlap(source_of(at), address))
      steer(search, at);
}

// Some counter may then move on in some rounds and not in others.
static void steer_branch(struct search *search) {
  const struct node *head = search->loop->head;
  search->has_steered_branch = true;
  FOR_EACH (at, search->instructions) {
    const struct node *node = info_of(search->cfg, at)->node;
    if (LLVMIsAPHINode(at) && (node != head || head->previous.count > 2))
      steer(search, at);
    else if (LLVMIsAStoreInst(at) && node != search->loop->last)
      steer_loads(search, address_of(at));
  }
}

static void steer(struct search *search, LLVMValueRef value) {
  if (!is_in_loop(search, value) || map_get(&search->steered, value))
    return;
  map_put(&search->steered, value, value);
  if (target_of(value))
    steer_loads(search, target_of(value));
  else if (LLVMIsATerminatorInst(value) && !search->has_steered_branch)
    steer_branch(search);
  FOR_EACH (user, users_of(value))
    steer(search, user);
}

// To take the next number from a counter is no wait. To take one and put it back is.
static bool only_counts(const struct search *search, LLVMValueRef counting) {
  FOR_EACH (at, search->instructions)
    if (at != counting && is_atomic_write(at) &&
        (address_of(at) == address_of(counting) || LLVMIsALoadInst(address_of(at))))
      return false;
  return true;
}

static void steer_from(struct search *search, LLVMValueRef at) {
  enum watching watching = watching_of(at);
  if (!watching || (is_counting(at) && only_counts(search, at)))
    return;
  search->polls |= is_same_each_round(search, at);
  steer(search, at);
  if (watching != WATCHES_MEMORY)
    return;
  FOR_EACH (operand, operands_of(at))
    steer_loads(search, operand);
  FOR_EACH (other, search->instructions)
    if (LLVMIsALoadInst(other) && !LLVMIsAAllocaInst(base_of(address_of(other))))
      steer(search, other);
}

static bool is_way_out(const struct search *search, const struct node *node) {
  FOR_NODES (next, node->next)
    if (!loop_contains(search->loop, next))
      return true;
  return false;
}

static bool is_in_every_round(const struct search *search, const struct node *node) {
  const struct loop *loop = search->loop;
  for (size_t i = loop->head->index; i < node->index; i++)
    FOR_NODES (next, search->cfg->nodes.at[i]->next)
      if (next == loop->head || (next->index > node->index && loop_contains(loop, next)))
        return false;
  return true;
}

// A loop with a way out that it watches waits, if it polls: even if it gives up after some rounds.
// Any other does unless it comes by a way out that nothing it watches has a say in.
static bool waits(const struct search *search) {
  bool ends_by_itself = false;
  FOR_EACH (at, search->instructions) {
    const struct node *node = LLVMIsATerminatorInst(at) ? info_of(search->cfg, at)->node : NULL;
    if (!node || !is_way_out(search, node))
      continue;
    if (!map_get(&search->steered, at))
      ends_by_itself |= is_in_every_round(search, node) && !is_same_each_round(search, at);
    else if (search->polls)
      return true;
  }
  return search->has_steered_branch && !ends_by_itself;
}

static bool is_busy_wait(const struct cfg *cfg, const struct loop *loop) {
  struct search search = {.cfg = cfg, .loop = loop};
  for (size_t i = loop->head->index; i <= loop->last->index; i++)
    if (cfg->nodes.at[i]->terminator)
      for (LLVMValueRef at = cfg->nodes.at[i]->terminator; at; at = LLVMGetPreviousInstruction(at))
        values_add(&search.instructions, at);
  FOR_EACH (at, search.instructions)
    if (LLVMIsAAtomicCmpXchgInst(at) && is_retried(cfg, loop, at))
      return false;
  FOR_EACH (at, search.instructions)
    steer_from(&search, at);
  return waits(&search);
}

//===-- Marking -----------------------------------------------------------------------------===//

// The branches by which the function's busy waits repeat.
static struct values find_repeats(LLVMValueRef function) {
  struct values branches = {0};
  struct cfg *cfg = build_cfg(function, (struct cuts){0});
  FOR_NODES (head, cfg->nodes)
    if (head->is_loop_head && is_busy_wait(cfg, head->loop))
      FOR_NODES (latch, head->previous)
        if (latch->index >= head->index)
          values_add(&branches, latch->terminator);
  return branches;
}

static void mark_function(LLVMValueRef function) {
  if (!map_get(&watchers, function) || !find_repeats(function).count)
    return;
  // The first round then has no pause.
  run_passes_on(function, "break-crit-edges");
  LLVMValueRef pause = named_function(WAIT_FOR_THREAD);
  if (!pause)
    pause = LLVMAddFunction(ir.module, WAIT_FOR_THREAD, LLVMFunctionType(ir.none, NULL, 0, false));
  FOR_EACH (branch, find_repeats(function)) {
    build_before(branch);
    build_call(pause, NULL);
  }
}

void mark_busy_waits(const LLVMModuleRef *modules, size_t count) {
  find_watchers(modules, count);
  for (size_t i = 0; i < count; i++) {
    if (!modules[i])
      continue;
    ir_open(modules[i]);
    FOR_EACH (function, defined_functions())
      mark_function(function);
    LLVMDisposeBuilder(ir.builder);
  }
}
