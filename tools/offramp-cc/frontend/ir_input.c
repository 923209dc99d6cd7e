// LLVM IR as a source; docs/language-runtimes.md has its contract. IR for no target in particular
// is made to look as clang's would for the target at hand, and gets <gpuintrin.h> as real
// functions.
#include "frontend/frontend.h"

#include "formats/bitcode.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <string.h>

enum { AMD_GLOBAL_SPACE = 1, AMD_PRIVATE_SPACE = 5 };

static const char ir_mark[] = "offramp-from-ir", plain_mark[] = "offramp.plain";

bool is_from_ir(LLVMValueRef kernel) {
  return LLVMGetStringAttributeAtIndex(kernel, LLVMAttributeFunctionIndex, ir_mark,
                                       strlen(ir_mark));
}

bool is_plain_ir(LLVMModuleRef module) {
  return LLVMGetNamedMetadata(module, plain_mark, strlen(plain_mark));
}

void read_without_verifying(void) {
  static bool is_done;
  if (!is_done)
    LLVMParseCommandLineOptions(
        2, (const char *[]){"offramp-cc", "-disable-auto-upgrade-debug-info"}, "");
  is_done = true;
}

// Gives a function the attributes of the model that it lacks. They name the processor and so on.
static void adopt_attributes(LLVMValueRef function, LLVMValueRef model) {
  const LLVMAttributeIndex own = LLVMAttributeFunctionIndex;
  static const char *const processor[] = {"target-cpu", "target-features", "tune-cpu"};
  for (size_t i = 0; i < COUNT_OF(processor); i++)
    LLVMRemoveStringAttributeAtIndex(function, own, processor[i], strlen(processor[i]));
  unsigned count = LLVMGetAttributeCountAtIndex(model, own), length;
  LLVMAttributeRef *attributes = (LLVMAttributeRef *)allocate(count * sizeof *attributes);
  LLVMGetAttributesAtIndex(model, own, attributes);
  for (unsigned i = 0; i < count; i++) {
    if (!LLVMIsStringAttribute(attributes[i])) {
      if (LLVMGetEnumAttributeKind(attributes[i]) == attribute_kind("sanitize_address"))
        LLVMAddAttributeAtIndex(function, own, attributes[i]);
      continue;
    }
    const char *key = LLVMGetStringAttributeKind(attributes[i], &length);
    if (!LLVMGetStringAttributeAtIndex(function, own, key, length))
      LLVMAddAttributeAtIndex(function, own, attributes[i]);
  }
}

static void add_attribute(LLVMValueRef function, const char *name) {
  LLVMAddAttributeAtIndex(
      function, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(LLVMGetValueContext(function), attribute_kind(name), 0));
}

static void retarget_function(const struct compilation *compilation, LLVMValueRef function,
                              LLVMModuleRef library) {
  LLVMValueRef model = LLVMGetNamedFunction(library, is_kernel(function) ? "__offramp_kernel"
                                                                         : "__offramp_function");
  if (is_kernel(function)) {
    LLVMSetLinkage(function, LLVMExternalLinkage);
    LLVMSetVisibility(function, LLVMProtectedVisibility);
  } else if (LLVMGetFunctionCallConv(function) == LLVMSPIRFUNCCallConv) {
    LLVMSetFunctionCallConv(function, LLVMCCallConv);
  }
  if (LLVMIsDeclaration(function))
    return;
  adopt_attributes(function, model);
  add_attribute(function, "nounwind");
  // Any function may reach a barrier.
  if (compilation->target.family != FAMILY_HOST)
    add_attribute(function, "convergent");
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (LLVMIsACallInst(at) && LLVMGetInstructionCallConv(at) == LLVMSPIRFUNCCallConv)
      LLVMSetInstructionCallConv(at, LLVMCCallConv);
}

// AMD keeps the stack in an address space of its own. A lifetime marker cannot follow a cast.
static void move_stack_variables(LLVMValueRef function) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(function));
  for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
    next = next_instruction(function, at);
    if (LLVMIsACallInst(at) && starts_with(name_of(LLVMGetCalledValue(at)), "llvm.lifetime.")) {
      LLVMInstructionEraseFromParent(at);
    } else if (LLVMIsAAllocaInst(at) &&
               LLVMGetPointerAddressSpace(LLVMTypeOf(at)) != AMD_PRIVATE_SPACE) {
      LLVMPositionBuilderBefore(builder, at);
      LLVMValueRef moved =
          LLVMBuildArrayAlloca(builder, LLVMGetAllocatedType(at), LLVMGetOperand(at, 0), "");
      LLVMSetAlignment(moved, LLVMGetAlignment(at));
      LLVMReplaceAllUsesWith(at, LLVMBuildAddrSpaceCast(builder, moved, LLVMTypeOf(at), ""));
      LLVMInstructionEraseFromParent(at);
    }
  }
  LLVMDisposeBuilder(builder);
}

// And likewise the variables.
static void move_variables(LLVMModuleRef module) {
  for (LLVMValueRef old = LLVMGetFirstGlobal(module), next; old; old = next) {
    next = LLVMGetNextGlobal(old);
    if (!LLVMGetPointerAddressSpace(LLVMTypeOf(old)) && !starts_with(name_of(old), "llvm."))
      move_variable(old, AMD_GLOBAL_SPACE);
  }
}

static void retarget(const struct compilation *compilation, LLVMModuleRef module,
                     LLVMModuleRef library) {
  FOR_FUNCTIONS (function, module) {
    retarget_function(compilation, function, library);
    if (compilation->target.family == FAMILY_AMD && !LLVMIsDeclaration(function))
      move_stack_variables(function);
  }
  // A GPU's loader binds no symbol to another program's.
  FOR_VARIABLES (variable, module)
    if (LLVMGetLinkage(variable) == LLVMExternalLinkage && !LLVMIsDeclaration(variable) &&
        compilation->target.family != FAMILY_HOST &&
        LLVMGetVisibility(variable) == LLVMDefaultVisibility)
      LLVMSetVisibility(variable, LLVMProtectedVisibility);
  if (compilation->target.family == FAMILY_AMD)
    move_variables(module);
}

// Defines the functions of <gpuintrin.h> that the module declares.
static bool link_intrinsics(LLVMModuleRef module, LLVMModuleRef library, const char *path) {
  struct words names = {0};
  bool is_right = true;
  FOR_FUNCTIONS (function, library) {
    const char *name = format("%s", name_of(function));
    LLVMValueRef declared = LLVMGetNamedFunction(module, name);
    if (!matches(name, "__gpu_* offramp_*") || !declared || !LLVMIsDeclaration(declared))
      continue;
    if (LLVMGlobalGetValueType(declared) != LLVMGlobalGetValueType(function)) {
      char *type = LLVMPrintTypeToString(LLVMGlobalGetValueType(function));
      is_right = report_error("'%s' must declare '%s' as %s", path, name, type);
      LLVMDisposeMessage(type);
    }
    LLVMSetLinkage(function, LLVMExternalLinkage);
    words_append(&names, name);
  }
  LLVMDeleteFunction(LLVMGetNamedFunction(library, "__offramp_kernel"));
  LLVMDeleteFunction(LLVMGetNamedFunction(library, "__offramp_function"));
  run_own_passes(library, "globaldce");
  if (LLVMLinkModules2(module, library) || !is_right)
    return false;
  for (size_t i = 0; i < names.count; i++)
    LLVMSetLinkage(LLVMGetNamedFunction(module, names.at[i]), LLVMInternalLinkage);
  return true;
}

static bool verify(LLVMModuleRef module, const char *path) {
  char *message = NULL;
  bool is_valid = !LLVMVerifyModule(module, LLVMReturnStatusAction, &message) ||
                  report_error("'%s' is not valid IR: %s", path, message);
  LLVMDisposeMessage(message);
  return is_valid;
}

const char *flag_for_code_object_version(LLVMModuleRef module) {
  static const char key[] = "amdhsa_code_object_version";
  LLVMMetadataRef flag = LLVMGetModuleFlag(module, key, strlen(key));
  if (!flag)
    return NULL;
  LLVMValueRef version = LLVMMetadataAsValue(LLVMGetModuleContext(module), flag);
  LLVMGetMDNodeOperands(version, &version);
  return format("-mcode-object-version=%llu", LLVMConstIntGetZExtValue(version) / 100);
}

bool adapt_ir(const struct compilation *compilation, LLVMModuleRef module, const char *path,
              LLVMModuleRef library) {
  const char *triple = format("%s", LLVMGetTarget(module));
  enum ir_target made_for = ir_target_of(triple), wanted = ir_target_of(LLVMGetTarget(library));
  if (made_for != IR_FOR_ANY && made_for != wanted)
    return report_error("'%s' is IR for %s, so it cannot be compiled for %s", path, triple,
                        compilation->target.arch);
  LLVMSetTarget(module, LLVMGetTarget(library));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(library));
  retarget(compilation, module, library);
  bool lacks_kernels = compilation->sources.count == 1 && !matches(path, CUDA_SOURCES);
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function)) {
      LLVMAddTargetDependentFunctionAttr(function, ir_mark, "");
      lacks_kernels = false;
    }
  if (lacks_kernels && made_for == IR_FOR_HOST)
    LLVMGetOrInsertNamedMetadata(module, plain_mark, strlen(plain_mark));
  else if (lacks_kernels && made_for == IR_FOR_ANY)
    return report_error("'%s' has no kernel; define one with the convention spir_kernel", path);
  if (!verify(module, path))
    return false;
  // Only now, since AMD's convention refuses `byval`, which lay_out_arguments will replace.
  LLVMCallConv convention =
      LLVMGetFunctionCallConv(LLVMGetNamedFunction(library, "__offramp_kernel"));
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function))
      LLVMSetFunctionCallConv(function, convention);
  return link_intrinsics(module, library, path);
}
