// Optimises the finished module in place of clang, which would spend most of its time on vector
// code that gains nothing from it: the region functions were optimised before they were vectorised.
// So that code gets a short pipeline, and the rest gets LLVM's usual one.
#include "host/optimize.h"

#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

#define COMBINE "instcombine<no-verify-fixpoint>"
#define FLATTEN "simplifycfg<switch-range-to-icmp>"
// The passes for loops are for the version without vectors, which is in the same function.
#define SHORT_PIPELINE                                                                             \
  "sroa,early-cse," FLATTEN "," COMBINE ",jump-threading,correlated-propagation," FLATTEN          \
  ",reassociate,loop-mssa(licm<no-allowspeculation>,loop-rotate,licm,"                             \
  "simple-loop-unswitch<nontrivial>)," FLATTEN ",loop(indvars,loop-deletion,loop-unroll-full),"    \
  "sroa,vector-combine,gvn,adce,dse,loop-mssa(licm),inject-tli-mappings,loop-vectorize,"           \
  "infer-alignment," COMBINE ",simplifycfg<switch-range-to-icmp;switch-to-lookup;no-keep-loops;"   \
  "hoist-common-insts;sink-common-insts>,loop-mssa(licm),loop-sink,instsimplify,div-rem-pairs,"    \
  "simplifycfg"

static LLVMTargetMachineRef create_machine(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  // Each function names its own processor.
  return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), LLVMGetTarget(ir.module), "", "",
                                 LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelDefault);
}

bool optimize_module(void) {
  LLVMParseCommandLineOptions(2, (const char *[]){"offramp-cc", NO_RUNTIME_UNROLLING}, "");
  ir.machine = create_machine();
  // The usual pipeline may delete a function, so the mark is read again after it.
  FOR_EACH (function, defined_functions())
    if (has_attribute(function, "optnone"))
      set_text_attribute(function, ALL_VECTORS, "");
    else if (*text_attribute(function, ALL_VECTORS))
      add_attribute(function, "optnone", 0);
  bool is_done = run_passes("default<O3>");
  FOR_EACH (function, defined_functions())
    if (is_done && *text_attribute(function, ALL_VECTORS)) {
      remove_attribute(function, "optnone");
      is_done = run_passes_on(function, SHORT_PIPELINE);
    }
  LLVMDisposeTargetMachine(ir.machine);
  ir.machine = NULL;
  return is_done;
}
