// Brings the _sync calls into their kernels, and chooses the kernels whose lanes take turns. The
// choice is made on a copy of the module, so a program that has no such kernel stays as it is.
#include "warps/warps.h"
#include "frontend/cuda/cuda.h"
#include "frontend/frontend.h"
#include "host/prepare/prepare.h"

#include <stdio.h>

// What the analysis and add_turns know by name.
#define KEPT_CALLS "__cuda_warp_* __gpu_thread_id* __gpu_lane_id* " UNIFORM_CALLS

enum { ONLY_HIDDEN_MEMORY = 3 << 2 }; // LLVM's memory(inaccessiblemem: readwrite)

// A test for missing lanes is a way out of each loop around it. Loops are unrolled first, since
// LLVM would be less willing afterwards, and since calls in a row need only one test.
#define INLINE "cgscc(inline,function(" CLEAN_UP "))"
#define UNROLL "loop(loop-unroll-full)," CLEAN_UP "," CLEAN_UP

static void set_inlining_of_kept(bool is_inlined) {
  FOR_EACH (function, defined_functions())
    if (matches(name_of(function), KEPT_CALLS)) {
      set_inlining(function, is_inlined);
      if (matches(name_of(function), SYNC_CALLS " __cuda_warp_active"))
        add_attribute(function, "convergent", 0);
    }
}

// `stopping` maps each function that reaches a stop to one of the calls by which it does.
static void add_callers(struct map *stopping, LLVMValueRef function) {
  FOR_EACH (call, users_of(function))
    if (callee_of(call) == function && !map_get(stopping, function_of(call))) {
      map_put(stopping, function_of(call), call);
      add_callers(stopping, function_of(call));
    }
}

// Calls through pointers become direct ones, which makes for more callers.
static struct map find_stopping_functions(void) {
  struct map stopping = {0}, promoted = {0};
  for (size_t before = SIZE_MAX; before != promoted.count;) {
    before = promoted.count;
    stopping = (struct map){0};
    FOR_FUNCTIONS (function, ir.module)
      if (matches(name_of(function), SYNC_CALLS " " BARRIERS))
        add_callers(&stopping, function);
    summarize_functions();
    FOR_EACH (target, address_taken_functions())
      if (map_get(&stopping, target) && !map_get(&promoted, target)) {
        map_put(&promoted, target, target);
        call_directly(target);
      }
  }
  return stopping;
}

static bool inline_stops(const struct compilation *compilation) {
  struct map stopping = find_stopping_functions();
  FOR_EACH (function, defined_functions()) {
    LLVMValueRef call = map_get(&stopping, function);
    if (!call || is_kernel(function))
      continue;
    if (is_recursive(function))
      return report_error("%s:%u: a _sync call or a barrier in the recursive function '%s' cannot "
                          "be compiled for %s; use a loop",
                          source_file_of(call), LLVMGetDebugLocLine(call),
                          readable_name(name_of(function)), compilation->target.arch);
    inline_with_stops(function);
  }
  FOR_FUNCTIONS (function, ir.module)
    if (matches(name_of(function), BARRIERS " __offramp_sync_lanes __offramp_ballot "
                                            "__offramp_shuffle"))
      add_attribute(function, "convergent", 0);
  set_inlining_of_kept(false);
  return run_passes("always-inline,globaldce");
}

// The _sync calls that are still in functions other than kernels.
static struct values calls_left_outside(void) {
  struct values calls = {0};
  FOR_EACH (function, defined_functions())
    FOR_EACH (call, calls_of(function))
      if (!is_kernel(function) && calls_any(call, SYNC_CALLS))
        values_add(&calls, call);
  return calls;
}

struct choice {
  struct words kernels;
  struct words by_rows; // those of them whose lanes are together if blockDim.x is a multiple of 32
  bool has_calls_outside;
};

// Tests for missing lanes cost little without barriers, and rows of 8 or 16 are common. With
// barriers they make a kernel take up to 6 times as long on the host.
static enum rows rows_to_assume(LLVMValueRef kernel) {
  FOR_EACH (call, calls_of(kernel))
    if (calls_any(call, BARRIERS))
      return ROWS_WITH_OWN_WARPS;
  return ROWS_OF_WARPS;
}

static void choose_for(const struct compilation *compilation, LLVMValueRef kernel,
                       struct choice *choice) {
  LLVMValueRef in_any = find_parting(kernel, ROWS_OF_ANY);
  if (!in_any)
    return;
  LLVMValueRef in_rows = find_parting(kernel, rows_to_assume(kernel));
  words_append(&choice->kernels, format("%s", name_of(kernel)));
  if (!in_rows)
    words_append(&choice->by_rows, format("%s", name_of(kernel)));
  LLVMValueRef parting = in_rows ? in_rows : in_any;
  if (compilation->explains)
    fprintf(stderr,
            "%s:%u: remark: kernel '%s': lanes may come to _sync calls apart from here, so %s\n",
            source_file_of(parting), LLVMGetDebugLocLine(parting), readable_name(name_of(kernel)),
            in_rows ? "it tests for that, and a warp in which they do goes on lane by lane"
                    : "it runs lane by lane unless blockDim.x is a multiple of 32");
}

static bool choose(const struct compilation *compilation, struct choice *out_choice) {
  if (!inline_stops(compilation))
    return false;
  out_choice->has_calls_outside = calls_left_outside().count;
  // A condition is then seen to be the same on both sides of a vote.
  FOR_EACH (function, defined_functions()) {
    remove_attribute(function, "optnone");
    if (matches(name_of(function), KEPT_CALLS) && !matches(name_of(function), "__cuda_warp_wait"))
      add_attribute(function, "memory",
                    matches(name_of(function), "__gpu_*") ? 0 : ONLY_HIDDEN_MEMORY);
  }
  if (!run_passes(INLINE ",function(" UNROLL ",early-cse<memssa>,lower-switch," ONE_WAY_INTO_LOOPS
                         ",loop-simplify,lcssa)"))
    return false;
  FOR_EACH (function, defined_functions())
    if (is_kernel(function))
      choose_for(compilation, function, out_choice);
  return true;
}

static bool rewrite(const struct compilation *compilation, const struct choice *choice,
                    const struct words *flags) {
  bool is_optimized = !words_match(flags, "-O0") && compilation->optimization != '0';
  if (!inline_stops(compilation) || (is_optimized && !run_passes(INLINE)) ||
      !link_turns(compilation, "cuda.c", flags))
    return false;
  for (size_t i = 0; i < choice->kernels.count; i++) {
    LLVMValueRef kernel = named_function(choice->kernels.at[i]);
    if ((is_optimized && !run_passes_on(kernel, UNROLL)) ||
        !add_turns(compilation, kernel, words_match(&choice->by_rows, name_of(kernel))))
      return false;
  }
  FOR_EACH (call, calls_left_outside())
    fail_at(compilation, call);
  set_inlining_of_kept(true);
  return inline_turns();
}

static bool has_sync_calls(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    if (matches(name_of(function), SYNC_CALLS))
      return true;
  return false;
}

bool let_lanes_wait(const struct compilation *compilation, LLVMModuleRef module,
                    const struct words *flags) {
  bool is_done = true;
  // Under --check each item is a fiber, which can wait anywhere.
  bool can_wait = compilation->target.family == FAMILY_NVIDIA ||
                  (compilation->check && compilation->target.family == FAMILY_HOST);
  if (!can_wait && has_sync_calls(module)) {
    struct choice choice = {0};
    ir_open(LLVMCloneModule(module));
    is_done = choose(compilation, &choice);
    ir_close();
    ir_open(module);
    if (is_done && (choice.kernels.count || choice.has_calls_outside))
      is_done = rewrite(compilation, &choice, flags);
    LLVMDisposeBuilder(ir.builder);
  }
  // CUDA sources have kept their lines until now, for the messages above.
  if (words_match(&compilation->sources, CUDA_SOURCES) && !keeps_debug_info(compilation) &&
      !(compilation->explains && compilation->target.family == FAMILY_HOST))
    LLVMStripModuleDebugInfo(module);
  return is_done;
}
