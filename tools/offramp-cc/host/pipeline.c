#include "host/pipeline.h"

#include "host/check/check.h"
#include "host/emit/emit.h"

#include <llvm-c/Analysis.h>

static void print_module(FILE *file, const struct program *program) {
  (void)program;
  char *text = LLVMPrintModuleToString(ir.module);
  fputs(text, file);
  LLVMDisposeMessage(text);
}

// Each has a test of its name in test/host-cc/steps.
static const struct step {
  const char *name;
  bool (*run)(struct program *program);
  void (*print)(FILE *file, const struct program *program);
  const char *needs; // the steps that must go first even when it runs alone
} steps[] = {
    {"kernels", collect_kernels, print_module, ""},
    {"support", link_support, print_module, ""},
    {"symbols", hide_symbols, print_module, ""},
    {"locals", collect_locals, print_module, ""},
    {"inlining", choose_inlining, print_module, ""},
    {"simplify", simplify, print_module, ""},
    {"exits", lower_exits, print_module, "support"},
    {"analyze", analyze_kernels, print_analyses, ""},
    {"plan", plan_kernels, print_plans, "analyze"},
    {"regions", build_region_functions, print_module, "analyze plan"},
    {"vectors", plan_vectors, print_versions, "analyze plan regions"},
    {"entries", emit_entries, print_module, "support analyze plan regions vectors"},
    {"outlined", lower_outlined_functions, print_module, "support"},
    {"divisions", hide_quotients, print_module, ""},
    {"vector-math", offer_vector_math, print_module, ""},
    {"check-returns", mark_returns, print_module, ""},
    {"check-accesses", check_accesses, print_module, ""},
    {"check-builtins", check_builtins, print_module, ""},
    {"check-entries", describe_checked_kernels, print_module, ""},
    {"description", describe_image, print_module, ""},
};

struct words step_names(void) {
  struct words names = {0};
  for (size_t i = 0; i < COUNT_OF(steps); i++)
    words_append(&names, steps[i].name);
  return names;
}

// `complaint` comes before the verifier's message.
static bool verify(const char *complaint) {
  char *message;
  bool is_valid = !LLVMVerifyModule(ir.module, LLVMReturnStatusAction, &message) ||
                  report_error("%s: %s", complaint, message);
  LLVMDisposeMessage(message);
  return is_valid;
}

static bool verify_after(const struct step *step) {
  return verify(
      format("internal error: the host code is malformed after the step '%s'", step->name));
}

static bool run_step(struct program *program, const struct step *step) {
  const struct compilation *compilation = program->compilation;
  if (!step->run(program))
    return false;
  if (compilation->print_after && matches(step->name, compilation->print_after)) {
    fprintf(stderr, "; After %s, for %s\n", step->name, compilation->target.arch);
    step->print(stderr, program);
  }
  return !compilation->verify_each || verify_after(step);
}

static void close_debug_info(const struct program *program) {
  if (!program->debug_builder)
    return;
  LLVMDIBuilderFinalize(program->debug_builder);
  LLVMDisposeDIBuilder(program->debug_builder);
}

static bool is_wanted(const struct program *program, const struct step *step) {
  return program->compilation->check ? matches(step->name, CHECKED_STEPS)
                                     : !matches(step->name, "check-*");
}

bool run_steps(struct program *program) {
  bool is_done = true;
  for (size_t i = 0; is_done && i < COUNT_OF(steps); i++)
    is_done = !is_wanted(program, &steps[i]) || run_step(program, &steps[i]);
  close_debug_info(program);
  return is_done && verify_after(&steps[COUNT_OF(steps) - 1]);
}

bool run_step_alone(struct program *program, const char *name) {
  const struct step *chosen = steps;
  while (!matches(chosen->name, name))
    chosen++;
  // Before the first step, a kernel may still call another, which the verifier refuses.
  if (chosen != steps) {
    if (!verify(format("'%s' is malformed", program->compilation->sources.at[0])))
      return false;
    adopt_item_functions(program);
    if (!adopt_locals(program))
      return false;
  }
  bool is_done = true;
  for (const struct step *step = steps; is_done && step <= chosen; step++) {
    bool is_there = step->run == link_support && named_function("__offramp_begin");
    if (step == chosen || (matches(step->name, chosen->needs) && !is_there)) {
      summarize_functions();
      is_done = run_step(program, step);
    }
  }
  close_debug_info(program);
  if (is_done)
    chosen->print(stdout, program);
  return is_done && verify_after(chosen);
}
