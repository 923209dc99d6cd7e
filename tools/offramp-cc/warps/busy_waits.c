// Finds the loops of an OpenMP program that may go on until another thread does something. To take
// a loop for one that is none costs only time.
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
};

static void steer(struct search *search, LLVMValueRef value);

static void steer_loads(struct search *search, LLVMValueRef address) {
  FOR_EACH (at, search->instructions)
    if (LLVMIsALoadInst(at) && base_of(address_of(at)) == base_of(address))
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
  const struct value_info *info = info_of(search->cfg, value);
  if (!info || !loop_contains(search->loop, info->node) || map_get(&search->steered, value))
    return;
  map_put(&search->steered, value, value);
  if (LLVMIsAStoreInst(value))
    steer_loads(search, address_of(value));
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
  if (!watching || (is_counting(at) && only_counts(search, at)) ||
      (LLVMIsAAtomicCmpXchgInst(at) && is_retried(at, search->loop)))
    return;
  steer(search, at);
  if (watching != WATCHES_MEMORY)
    return;
  FOR_EACH (operand, operands_of(at))
    steer_loads(search, operand);
  FOR_EACH (other, search->instructions)
    if (LLVMIsALoadInst(other) && !LLVMIsAAllocaInst(base_of(address_of(other))))
      steer(search, other);
}

// Whether the loop has this way out, which nothing that it watches has a say in.
static bool ends_by_itself(const struct search *search, const struct node *node) {
  FOR_NODES (next, node->next)
    if (!loop_contains(search->loop, next) && !map_get(&search->steered, node->terminator))
      return true;
  return false;
}

static bool is_busy_wait(const struct cfg *cfg, const struct loop *loop) {
  struct search search = {.cfg = cfg, .loop = loop};
  for (size_t i = loop->head->index; i <= loop->last->index; i++)
    if (cfg->nodes.at[i]->terminator)
      for (LLVMValueRef at = cfg->nodes.at[i]->terminator; at; at = LLVMGetPreviousInstruction(at))
        values_add(&search.instructions, at);
  FOR_EACH (at, search.instructions)
    steer_from(&search, at);
  // Every round passes the end of the head's block, and a single latch.
  const struct node *head = loop->head;
  return search.has_steered_branch && !ends_by_itself(&search, head->next.at[0]) &&
         (head->previous.count > 2 || !ends_by_itself(&search, loop->last));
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
