// Prepares each OpenMP kernel that may wait for a thread. On AMD its lanes then take turns. Its
// stops must be in the kernel's own code, so all that reaches one is inlined there.
#include "host/prepare/prepare.h"
#include "warps/openmp.h"
#include "warps/warps.h"

#include <string.h>

//===-- Stops -------------------------------------------------------------------------------===//

static bool is_assembly(LLVMValueRef call, const char *text) {
  LLVMValueRef assembly = LLVMIsAInlineAsm(LLVMGetCalledValue(call));
  return assembly && strcmp(LLVMGetInlineAsmAsmString(assembly, &(size_t){0}), text) == 0;
}

static bool is_wait(LLVMValueRef call) { return is_assembly(call, MARK_OF_WAIT); }
static bool is_in_step(LLVMValueRef call) { return is_assembly(call, MARK_OF_LANES_IN_STEP); }

static bool is_pause(LLVMValueRef call) {
  return is_wait(call) ||
         (is_call_to(call, "llvm.amdgcn.s.sleep") && constant_operand(call, 0) == PAUSE_LENGTH);
}

// The optimiser makes some shuffles into other operations.
static bool reads_lanes(LLVMValueRef call) {
  return calls_any(call, "llvm.amdgcn.*permute* llvm.amdgcn.read*lane* llvm.amdgcn.*dpp*");
}

static bool is_stop(LLVMValueRef call) {
  return is_pause(call) || reads_lanes(call) || calls_any(call, BARRIERS);
}

static void add_stops(LLVMValueRef kernel) {
  FOR_EACH (call, calls_of(kernel)) {
    build_before(call);
    if (reads_lanes(call))
      build_call(named_function(GATHER_STOP), NULL);
    if (!is_pause(call))
      continue;
    build_call(named_function(PAUSE_STOP), NULL);
    if (is_wait(call))
      LLVMReplaceAllUsesWith(call, int32(true));
    LLVMInstructionEraseFromParent(call);
  }
}

//===-- What a kernel may run ---------------------------------------------------------------===//

struct code {
  struct values functions; // the first is where the search began
  struct map seen;
  bool has_pointer_call;
};

static void add_function(struct code *code, LLVMValueRef function) {
  if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function) || map_get(&code->seen, function))
    return;
  map_put(&code->seen, function, function);
  values_add(&code->functions, function);
}

static bool is_pointer_call(LLVMValueRef call) {
  return !callee_of(call) && !LLVMIsAInlineAsm(LLVMGetCalledValue(call));
}

// The compiler's functions for constructs run only in a kernel whose code names them. The address
// of any other may come from elsewhere.
static bool is_outlined(LLVMValueRef function) {
  return matches(name_of(function), "*omp_outlined* *..omp_par* .omp* __omp* _omp_*");
}

static struct code code_of(LLVMValueRef start) {
  struct code code = {0};
  add_function(&code, start);
  for (size_t i = 0; i < code.functions.count; i++)
    for (LLVMValueRef at = NULL; (at = next_instruction(code.functions.at[i], at));) {
      for (int j = 0; j < LLVMGetNumOperands(at); j++)
        add_function(&code, LLVMGetOperand(at, j));
      if (code.has_pointer_call || !LLVMIsACallInst(at) || !is_pointer_call(at))
        continue;
      code.has_pointer_call = true;
      FOR_EACH (function, address_taken_functions())
        if (!is_outlined(function) && !is_kernel(function))
          add_function(&code, function);
    }
  return code;
}

static bool has_call(struct values functions, bool (*is_wanted)(LLVMValueRef call)) {
  FOR_EACH (function, functions)
    FOR_EACH (call, calls_of(function))
      if (is_wanted(call))
        return true;
  return false;
}

static struct values waiting_kernels(void) {
  summarize_functions();
  struct values kernels = {0};
  FOR_EACH (function, defined_functions())
    if (is_kernel(function) && has_call(code_of(function).functions, is_wait))
      values_add(&kernels, function);
  return kernels;
}

//===-- Inlining ----------------------------------------------------------------------------===//

// Most of the runtime's calls through pointers then have a known target, at -O0 too.
static bool clean_up(void) {
  if (!run_passes("always-inline"))
    return false;
  FOR_EACH (kernel, waiting_kernels())
    FOR_EACH (function, code_of(kernel).functions) {
      remove_attribute(function, "optnone");
      if (!run_passes_on(function, CLEAN_UP "," CLEAN_UP))
        return false;
    }
  return run_passes("globaldce");
}

// Of a kernel's code, the functions that reach a stop. Calls through pointers that may go to one of
// them test for it, and call it directly.
static struct map find_stopping(const struct code *code) {
  struct map stopping = {0};
  struct values found = {0}, addressed = address_taken_functions();
  FOR_EACH (function, code->functions)
    if (has_call((struct values){.at = (LLVMValueRef[]){function, NULL}}, is_stop)) {
      map_put(&stopping, function, function);
      values_add(&found, function);
    }
  for (size_t i = 0; i < found.count; i++) {
    LLVMValueRef target = found.at[i];
    if (values_contain(&addressed, target) && !is_kernel(target))
      FOR_EACH (function, code->functions)
        FOR_EACH (call, calls_of(function))
          if (is_pointer_call(call))
            try_target_first(call, target);
    FOR_EACH (call, users_of(target)) {
      LLVMValueRef caller = callee_of(call) == target ? function_of(call) : NULL;
      if (caller && map_get(&code->seen, caller) && !map_get(&stopping, caller)) {
        map_put(&stopping, caller, caller);
        values_add(&found, caller);
      }
    }
  }
  return stopping;
}

static bool has_dynamic_alloca(LLVMValueRef function) {
  FOR_EACH (at, instructions_of(function))
    if (LLVMIsAAllocaInst(at) && !is_static_alloca(at))
      return true;
  return false;
}

// Why a function that reaches a stop cannot become part of a kernel's copy, or NULL.
static const char *obstacle_in(LLVMValueRef function, const struct map *stopping) {
  const char *name = is_kernel(function) ? "the region" : readable_name(name_of(function));
  if (is_recursive(function))
    return format("%s may call itself", name);
  if (has_dynamic_alloca(function))
    return format("%s has a variable-length array", name);
  FOR_EACH (call, calls_of(function))
    if (map_get(stopping, callee_of(call)) &&
        LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(callee_of(call)))
      return format("%s calls a function as one of another type", name);
  return NULL;
}

// Marks what must be inlined, unless the kernel's lanes cannot take turns.
static bool prepare(LLVMValueRef kernel) {
  struct code code = code_of(kernel);
  struct map stopping = find_stopping(&code);
  summarize_functions();
  const char *obstacle =
      has_call(code.functions, is_in_step) ? "it uses the shuffles or votes of <ompx.h>" : NULL;
  FOR_EACH (function, code.functions)
    if (!obstacle && map_get(&stopping, function))
      obstacle = obstacle_in(function, &stopping);
  if (obstacle) {
    report_warning("in %s, a thread cannot wait for another of its AMD wave, since %s",
                   name_of(kernel), obstacle);
    return false;
  }
  FOR_EACH (function, code.functions)
    if (function != kernel && map_get(&stopping, function))
      inline_with_stops(function);
  return true;
}

// The link has noted that the kernel needs no team's number passed in, as no kernel does. Its copy
// is a function, and would take that over.
static void forget_unneeded_inputs(LLVMValueRef kernel) {
  static const char *const names[] = {"amdgpu-no-workgroup-id-x", "amdgpu-no-workitem-id-x"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    LLVMRemoveStringAttributeAtIndex(kernel, LLVMAttributeFunctionIndex, names[i],
                                     strlen(names[i]));
}

static bool rewrite(const struct compilation *compilation, const struct words *flags) {
  if (!clean_up())
    return false;
  struct values kernels = {0};
  FOR_EACH (kernel, waiting_kernels())
    if (prepare(kernel))
      values_add(&kernels, kernel);
  if (!kernels.count)
    return true;
  if (!run_passes("always-inline") || !link_turns(compilation, "openmp.c", flags))
    return false;
  FOR_EACH (kernel, kernels) {
    add_stops(kernel);
    forget_unneeded_inputs(kernel);
    if (!add_turns(compilation, kernel, false))
      return false;
  }
  return inline_turns();
}

bool let_threads_wait(const struct compilation *compilation, LLVMModuleRef module,
                      const struct words *flags) {
  ir_open(module);
  bool is_done = !has_call(defined_functions(), is_wait) || rewrite(compilation, flags);
  LLVMDisposeBuilder(ir.builder);
  return is_done;
}

//===-- NVIDIA ------------------------------------------------------------------------------===//

// ptxas moves nothing up past a loop. This one runs once.
static void build_boundary(void) {
  static const char text[] = "{ .reg .u64 time; .reg .pred never; again: mov.u64 time, %clock64; "
                             "setp.eq.u64 never, time, 0; @never bra again; }";
  LLVMTypeRef type = LLVMFunctionType(ir.none, NULL, 0, false);
  LLVMBuildCall2(ir.builder, type, get_assembly(type, text, "~{memory}", true), NULL, 0, "");
}

void guard_barriers(LLVMModuleRef module) {
  ir_open(module);
  FOR_EACH (kernel, waiting_kernels())
    FOR_EACH (function, code_of(kernel).functions)
      FOR_EACH (call, calls_of(function)) {
        if (!is_call_to(call, "llvm.nvvm.barrier.cta.sync.aligned.all"))
          continue;
        build_before(call);
        build_boundary();
        build_intrinsic("llvm.nvvm.barrier.cta.sync.all", NULL, 0,
                        (LLVMValueRef[]){LLVMGetOperand(call, 0)});
        LLVMInstructionEraseFromParent(call);
      }
  LLVMDisposeBuilder(ir.builder);
}
