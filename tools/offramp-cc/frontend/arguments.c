// A launch's arguments are laid out as a C struct of the kernel's parameters. Back ends lay them
// out by LLVM's types instead, which can have another alignment: a packed struct, a typedef with an
// alignment, __int128 on AMD, _BitInt. Such a parameter becomes an array of bytes with C's
// alignment.
#include "formats/signature.h"
#include "frontend/frontend.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

// NVIDIA aligns a parameter within a bank of constants, where the first lies at an odd multiple
// of 16.
enum { NVIDIA_MAX_ALIGNMENT = 16, AMD_ARGUMENT_ADDRESS_SPACE = 4 };

struct parameter {
  LLVMValueRef value;
  bool is_in_memory; // `value` is the address of the argument
  LLVMTypeRef type;  // in C, as far as LLVM tells
  ol_kernel_parameter_kind_t kind;
  uint64_t size; // in C, as the alignment is
  unsigned alignment;
  unsigned assumed_alignment; // by the body, of an argument in memory
  enum { KEPT, AS_BYTES, DROPPED } form;
  unsigned passed_alignment; // may be less than C's, with the padding added to the one before
  uint64_t padding;
};

struct kernel {
  LLVMValueRef function;
  struct parameter *parameters;
  unsigned count;
  LLVMContextRef context;
  LLVMBuilderRef builder;
};

static LLVMAttributeRef attribute_at(LLVMValueRef function, unsigned parameter, const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, parameter + 1, attribute_kind(name));
}

// The variable that clang keeps a parameter in, which has the C type's size and alignment, or NULL.
static LLVMValueRef variable_of(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  LLVMValueRef user = use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
  if (LLVMIsACastInst(user) || LLVMIsAShuffleVectorInst(user))
    return variable_of(user);
  if (!LLVMIsAStoreInst(user))
    return NULL;
  LLVMValueRef address = LLVMGetOperand(user, 1);
  while (LLVMIsAAddrSpaceCastInst(address) || LLVMIsAGetElementPtrInst(address))
    address = LLVMGetOperand(address, 0);
  return LLVMIsAAllocaInst(address);
}

static bool is_odd_integer(LLVMTypeRef type) {
  unsigned bits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 1;
  return bits != 1 && (bits < 8 || (bits & (bits - 1)));
}

static ol_kernel_parameter_kind_t kind_of(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMPointerTypeKind:
    return OL_KERNEL_PARAMETER_KIND_POINTER;
  case LLVMIntegerTypeKind:
    return OL_KERNEL_PARAMETER_KIND_INTEGER;
  case LLVMStructTypeKind:
  case LLVMArrayTypeKind:
  case LLVMVectorTypeKind:
    return OL_KERNEL_PARAMETER_KIND_STRUCT;
  default:
    return OL_KERNEL_PARAMETER_KIND_FLOATING_POINT;
  }
}

// clang calls a value that it has converted "NAME.coerce", and an unnamed one ".coerce" or "0".
const char *parameter_name(LLVMValueRef kernel, unsigned index) {
  LLVMValueRef value = LLVMGetParam(kernel, index);
  const char *name = name_of(value);
  // For AMD a struct has no name itself, but its copy does.
  LLVMUseRef use = *name || is_from_ir(kernel) ? NULL : LLVMGetFirstUse(value);
  if (use && LLVMIsAMemCpyInst(LLVMGetUser(use)))
    name = name_of(LLVMGetOperand(LLVMGetUser(use), 0));
  return format("%.*s", (int)(is_from_ir(kernel) ? strlen(name) : strcspn(name, ".")), name);
}

static struct parameter describe(LLVMValueRef function, unsigned index) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
  LLVMAttributeRef in_memory = attribute_at(function, index, "byval");
  if (!in_memory)
    in_memory = attribute_at(function, index, "byref");
  LLVMValueRef value = LLVMGetParam(function, index);
  LLVMTypeRef type = in_memory ? LLVMGetTypeAttributeValue(in_memory) : LLVMTypeOf(value);
  const struct parameter natural = {.value = value,
                                    .is_in_memory = in_memory,
                                    .type = type,
                                    .kind = kind_of(type),
                                    .size = LLVMABISizeOfType(layout, type),
                                    .alignment = LLVMABIAlignmentOfType(layout, type)};
  struct parameter parameter = natural;
  LLVMAttributeRef aligned = in_memory ? attribute_at(function, index, "align") : NULL;
  LLVMValueRef variable = in_memory || is_from_ir(function) ? NULL : variable_of(value);
  uint64_t size = variable ? LLVMABISizeOfType(layout, LLVMGetAllocatedType(variable)) : 0;
  unsigned named = declared_alignment(function, index);
  if (aligned) {
    unsigned assumed = (unsigned)LLVMGetEnumAttributeValue(aligned);
    parameter.assumed_alignment = assumed;
    parameter.alignment = named ? named : assumed;
    parameter.form =
        parameter.alignment != assumed || assumed < natural.alignment ? AS_BYTES : KEPT;
  } else if (variable && size >= LLVMStoreSizeOfType(layout, type)) {
    parameter.size = size;
    parameter.type = LLVMGetAllocatedType(variable);
    parameter.kind = kind_of(parameter.type);
    parameter.alignment = named ? named : LLVMGetAlignment(variable);
    if (size != natural.size || parameter.alignment != natural.alignment || is_odd_integer(type))
      parameter.form = AS_BYTES;
  }
  // Only IR from elsewhere has these.
  if (is_from_ir(function) && (is_odd_integer(type) || attribute_at(function, index, "byval"))) {
    parameter.form = AS_BYTES;
    parameter.assumed_alignment = parameter.alignment;
  }
  parameter.passed_alignment = parameter.alignment;
  return parameter;
}

static uint64_t aligned_to(uint64_t offset, unsigned alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

// PTX can state neither an empty parameter nor a large alignment, so padding keeps the offsets.
static void fit_nvidia(const struct kernel *kernel) {
  struct parameter *previous = NULL;
  uint64_t end = 0, previous_end = 0;
  for (struct parameter *at = kernel->parameters; at < kernel->parameters + kernel->count; at++) {
    uint64_t offset = aligned_to(end, at->alignment);
    end = offset + at->size;
    if (!at->size) {
      at->form = DROPPED;
      continue;
    }
    if (at->alignment > NVIDIA_MAX_ALIGNMENT) {
      at->form = AS_BYTES;
      at->passed_alignment = NVIDIA_MAX_ALIGNMENT;
    }
    if (previous && aligned_to(previous_end, at->passed_alignment) != offset) {
      previous->form = AS_BYTES;
      previous->padding = offset - previous_end;
    }
    previous = at;
    previous_end = end;
  }
}

static LLVMTypeRef bytes_of(const struct kernel *kernel, const struct parameter *parameter) {
  return LLVMArrayType2(LLVMInt8TypeInContext(kernel->context),
                        parameter->size + parameter->padding);
}

// A function like the kernel, with its body and the new parameters.
static LLVMValueRef define_anew(const struct kernel *kernel) {
  LLVMValueRef old = kernel->function;
  bool is_amd = LLVMGetFunctionCallConv(old) == LLVMAMDGPUKERNELCallConv;
  LLVMTypeRef *types = (LLVMTypeRef *)allocate(kernel->count * sizeof *types);
  unsigned count = 0;
  for (unsigned i = 0; i < kernel->count; i++)
    if (kernel->parameters[i].form != DROPPED)
      types[count++] =
          kernel->parameters[i].form == KEPT
              ? LLVMTypeOf(kernel->parameters[i].value)
              : LLVMPointerTypeInContext(kernel->context, is_amd ? AMD_ARGUMENT_ADDRESS_SPACE : 0);
  LLVMValueRef function = remake_function(old, types, count);

  for (unsigned i = 0, index = 1; i < kernel->count; i++) {
    const struct parameter *parameter = &kernel->parameters[i];
    if (parameter->form == KEPT)
      copy_attributes_at(old, i + 1, function, index++);
    if (parameter->form != AS_BYTES)
      continue;
    LLVMAddAttributeAtIndex(function, index,
                            LLVMCreateTypeAttribute(kernel->context,
                                                    attribute_kind(is_amd ? "byref" : "byval"),
                                                    bytes_of(kernel, parameter)));
    LLVMAddAttributeAtIndex(function, index++,
                            LLVMCreateEnumAttribute(kernel->context, attribute_kind("align"),
                                                    parameter->passed_alignment));
  }
  return function;
}

static void build_at_start(const struct kernel *kernel, LLVMValueRef function) {
  LLVMPositionBuilderBeforeInstrAndDbgRecords(
      kernel->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
  LLVMSetCurrentDebugLocation2(kernel->builder, NULL);
}

static LLVMValueRef build_variable(const struct kernel *kernel, const struct parameter *parameter) {
  LLVMValueRef variable = LLVMBuildAlloca(kernel->builder, bytes_of(kernel, parameter), "");
  LLVMSetAlignment(variable, parameter->alignment > parameter->assumed_alignment
                                 ? parameter->alignment
                                 : parameter->assumed_alignment);
  return variable;
}

static void build_copy(const struct kernel *kernel, const struct parameter *parameter,
                       LLVMValueRef to, LLVMValueRef from) {
  unsigned known = parameter->passed_alignment < parameter->assumed_alignment
                       ? parameter->passed_alignment
                       : parameter->assumed_alignment;
  LLVMBuildMemCpy(kernel->builder, to, known, from, known,
                  LLVMConstInt(LLVMInt64TypeInContext(kernel->context), parameter->size, false));
}

// An integer lies in memory as whole bytes.
static LLVMTypeRef stored_type(const struct kernel *kernel, const struct parameter *parameter) {
  LLVMTypeRef type = LLVMTypeOf(parameter->value);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind
             ? LLVMIntTypeInContext(kernel->context, (unsigned)parameter->size * 8)
             : type;
}

// What the body uses in place of its old parameter, given the address of the bytes.
static LLVMValueRef receive(const struct kernel *kernel, const struct parameter *parameter,
                            LLVMValueRef bytes) {
  if (!parameter->is_in_memory) {
    LLVMValueRef value = LLVMBuildLoad2(kernel->builder, stored_type(kernel, parameter), bytes, "");
    LLVMSetAlignment(value, parameter->passed_alignment);
    return LLVMBuildTruncOrBitCast(kernel->builder, value, LLVMTypeOf(parameter->value), "");
  }
  if (LLVMTypeOf(bytes) != LLVMTypeOf(parameter->value)) { // `byval` on AMD
    LLVMValueRef own = build_variable(kernel, parameter);
    build_copy(kernel, parameter, own, bytes);
    return LLVMBuildPointerCast(kernel->builder, own, LLVMTypeOf(parameter->value), "");
  }
  if (parameter->passed_alignment == parameter->alignment &&
      parameter->passed_alignment >= parameter->assumed_alignment)
    return bytes;
  // On AMD the body only copies the argument, out of an address space that no variable can be in.
  if (LLVMGetPointerAddressSpace(LLVMTypeOf(bytes)) == AMD_ARGUMENT_ADDRESS_SPACE) {
    enum { SOURCE_OF_MEMCPY = 2 };
    for (LLVMUseRef use = LLVMGetFirstUse(parameter->value); use; use = LLVMGetNextUse(use))
      if (LLVMIsAMemCpyInst(LLVMGetUser(use)))
        LLVMSetInstrParamAlignment(LLVMGetUser(use), SOURCE_OF_MEMCPY, parameter->alignment);
    return bytes;
  }
  LLVMValueRef copy = build_variable(kernel, parameter);
  build_copy(kernel, parameter, copy, bytes);
  return copy;
}

// One kernel may call another.
static void call_anew(const struct kernel *kernel, LLVMValueRef call, LLVMValueRef function) {
  LLVMValueRef *arguments = (LLVMValueRef *)allocate(kernel->count * sizeof *arguments);
  unsigned count = 0;
  for (unsigned i = 0; i < kernel->count; i++) {
    const struct parameter *parameter = &kernel->parameters[i];
    LLVMValueRef value = LLVMGetOperand(call, i);
    if (parameter->form == KEPT)
      arguments[count++] = value;
    if (parameter->form != AS_BYTES)
      continue;
    build_at_start(kernel, LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
    LLVMValueRef bytes = arguments[count++] = build_variable(kernel, parameter);
    LLVMPositionBuilderBefore(kernel->builder, call);
    if (parameter->is_in_memory)
      build_copy(kernel, parameter, bytes, value);
    else
      LLVMSetAlignment(LLVMBuildStore(kernel->builder, value, bytes), parameter->alignment);
  }
  LLVMPositionBuilderBefore(kernel->builder, call);
  LLVMValueRef anew = LLVMBuildCall2(kernel->builder, LLVMGlobalGetValueType(function), function,
                                     arguments, count, "");
  LLVMSetInstructionCallConv(anew, LLVMGetInstructionCallConv(call));
  LLVMInstructionSetDebugLoc(anew, LLVMInstructionGetDebugLoc(call));
  LLVMInstructionEraseFromParent(call);
}

static void replace_kernel(const struct kernel *kernel) {
  LLVMValueRef old = kernel->function, function = define_anew(kernel);
  build_at_start(kernel, function);
  for (unsigned i = 0, index = 0; i < kernel->count; i++) {
    const struct parameter *parameter = &kernel->parameters[i];
    LLVMValueRef value = parameter->form == DROPPED ? build_variable(kernel, parameter)
                                                    : LLVMGetParam(function, index++);
    LLVMReplaceAllUsesWith(parameter->value,
                           parameter->form == AS_BYTES ? receive(kernel, parameter, value) : value);
  }
  for (LLVMUseRef use = LLVMGetFirstUse(old); use;) {
    LLVMValueRef user = LLVMGetUser(use);
    use = LLVMGetNextUse(use);
    if (LLVMIsACallInst(user) && LLVMGetCalledValue(user) == old &&
        LLVMGetCalledFunctionType(user) == LLVMGlobalGetValueType(old)) {
      call_anew(kernel, user, function);
      use = LLVMGetFirstUse(old);
    }
  }
  replace_function(old, function);
}

static void write_signature(const struct kernel *kernel, FILE *out) {
  const char *symbol = name_of(kernel->function);
  if (!signature_write_kernel(out, symbol, strlen(symbol)))
    return;
  uint64_t end = 0;
  for (unsigned i = 0; i < kernel->count; i++) {
    const struct parameter *parameter = &kernel->parameters[i];
    const char *name = parameter_name(kernel->function, i);
    uint64_t offset = aligned_to(end, parameter->alignment);
    end = offset + parameter->size;
    bool only_reads = parameter->kind == OL_KERNEL_PARAMETER_KIND_POINTER &&
                      !parameter->is_in_memory && is_read_only(parameter->value);
    struct kernel_parameter described = {(uint32_t)offset,
                                         (uint32_t)parameter->size,
                                         parameter->kind,
                                         name,
                                         only_reads,
                                         .quiet_unit = i ? 0 : quiet_unit(kernel->function),
                                         .pointers =
                                             used_pointers(kernel->function, parameter->type)};
    signature_write_parameter(out, described, strlen(name));
  }
}

static void lay_out_kernel(const struct compilation *compilation, LLVMValueRef function,
                           FILE *signatures) {
  struct kernel kernel = {.function = function,
                          .count = LLVMCountParams(function),
                          .context = LLVMGetValueContext(function)};
  kernel.parameters = allocate(kernel.count * sizeof *kernel.parameters);
  for (unsigned i = 0; i < kernel.count; i++)
    kernel.parameters[i] = describe(function, i);
  write_signature(&kernel, signatures);
  if (compilation->target.family == FAMILY_NVIDIA)
    fit_nvidia(&kernel);
  bool is_natural = true;
  for (unsigned i = 0; i < kernel.count; i++)
    is_natural &= kernel.parameters[i].form == KEPT;
  if (is_natural)
    return;
  kernel.builder = LLVMCreateBuilderInContext(kernel.context);
  replace_kernel(&kernel);
  LLVMDisposeBuilder(kernel.builder);
}

void lay_out_arguments(const struct compilation *compilation, LLVMModuleRef module) {
  char *text = NULL;
  size_t size;
  FILE *signatures = open_memstream(&text, &size);
  if (!signatures) {
    report_error("out of memory");
    exit(EXIT_FAILURE);
  }
  // Each new function goes to the end, and must not be laid out again.
  LLVMValueRef last = LLVMGetLastFunction(module);
  for (LLVMValueRef function = LLVMGetFirstFunction(module), next; function; function = next) {
    next = function == last ? NULL : LLVMGetNextFunction(function);
    if (is_kernel(function))
      lay_out_kernel(compilation, function, signatures);
  }
  fclose(signatures);
  if (compilation->out_signatures)
    *compilation->out_signatures = format("%s", text);
  free(text);
}
