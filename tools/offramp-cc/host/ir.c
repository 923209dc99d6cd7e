#include "host/ir.h"

#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

struct ir ir;

void ir_open(LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  ir = (struct ir){.context = context,
                   .module = module,
                   .layout = LLVMGetModuleDataLayout(module),
                   .builder = LLVMCreateBuilderInContext(context),
                   .none = LLVMVoidTypeInContext(context),
                   .i1 = LLVMInt1TypeInContext(context),
                   .i8 = LLVMInt8TypeInContext(context),
                   .i32 = LLVMInt32TypeInContext(context),
                   .i64 = LLVMInt64TypeInContext(context),
                   .pointer = LLVMPointerTypeInContext(context, 0)};
}

void ir_close(void) {
  LLVMDisposeBuilder(ir.builder);
  LLVMDisposeModule(ir.module);
}

struct values defined_functions(void) {
  struct values list = {0};
  FOR_FUNCTIONS (function, ir.module)
    if (!LLVMIsDeclaration(function))
      values_add(&list, function);
  return list;
}

struct values global_variables(void) {
  struct values list = {0};
  FOR_VARIABLES (variable, ir.module)
    values_add(&list, variable);
  return list;
}

//===-- Questions ---------------------------------------------------------------------------===//

LLVMValueRef callee_of(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}

bool is_call_to(LLVMValueRef instruction, const char *name) {
  LLVMValueRef callee = callee_of(instruction);
  return callee && strcmp(name_of(callee), name) == 0;
}

bool is_intrinsic(LLVMValueRef instruction, const char *prefix) {
  LLVMValueRef callee = callee_of(instruction);
  return callee && starts_with(name_of(callee), prefix);
}

bool is_plain_access(LLVMValueRef instruction) {
  return (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) &&
         !LLVMGetVolatile(instruction) &&
         LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic;
}

LLVMValueRef base_of(LLVMValueRef address) {
  while (LLVMIsAGetElementPtrInst(address) || LLVMIsAAddrSpaceCastInst(address))
    address = LLVMGetOperand(address, 0);
  return address;
}

struct offsets offsets_of(LLVMValueRef address) {
  int count = LLVMGetNumOperands(address);
  struct offsets offsets = {.scales = allocate(count * sizeof *offsets.scales)};
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  uint64_t constant = 0;
  for (int i = 1; i < count; i++) {
    LLVMValueRef index = LLVMGetOperand(address, i);
    if (i > 1 && is_kind(type, LLVMStructTypeKind)) {
      constant += LLVMOffsetOfElement(ir.layout, type, constant_operand(address, i));
      type = LLVMStructGetTypeAtIndex(type, constant_operand(address, i));
      continue;
    }
    type = i > 1 ? LLVMGetElementType(type) : type;
    if (LLVMIsAConstantInt(index)) {
      constant += LLVMConstIntGetSExtValue(index) * size_of(type);
    } else {
      offsets.scales[offsets.values.count] = (int64_t)size_of(type);
      values_add(&offsets.values, index);
    }
  }
  offsets.constant = (int64_t)constant;
  return offsets;
}

LLVMValueRef address_of(LLVMValueRef access) {
  return LLVMGetOperand(access, LLVMIsAStoreInst(access) != NULL);
}

LLVMTypeRef accessed_type(LLVMValueRef access) {
  return LLVMTypeOf(LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access);
}

bool is_division(LLVMValueRef instruction) {
  LLVMOpcode opcode = opcode_of(instruction);
  return opcode == LLVMUDiv || opcode == LLVMURem || opcode == LLVMSDiv || opcode == LLVMSRem;
}

bool is_static_alloca(LLVMValueRef instruction) {
  return LLVMIsAAllocaInst(instruction) && LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) &&
         !LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(instruction));
}

uint64_t constant_operand(LLVMValueRef user, unsigned index) {
  return LLVMConstIntGetZExtValue(LLVMGetOperand(user, index));
}

uint64_t alloca_size(LLVMValueRef alloca) {
  return LLVMABISizeOfType(ir.layout, LLVMGetAllocatedType(alloca)) * constant_operand(alloca, 0);
}

bool may_touch_memory(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction)
             ? !is_pure_call(instruction)
             : LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ||
                   LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
                   LLVMIsAFenceInst(instruction);
}

//===-- Attributes --------------------------------------------------------------------------===//

static LLVMAttributeRef find_attribute(LLVMValueRef function, const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind(name));
}

bool is_pure_call(LLVMValueRef call) {
  LLVMAttributeRef memory = callee_of(call) ? find_attribute(callee_of(call), "memory") : NULL;
  return memory && LLVMGetEnumAttributeValue(memory) == 0;
}

LLVMAttributeRef make_attribute(const char *name, uint64_t value) {
  return LLVMCreateEnumAttribute(ir.context, attribute_kind(name), value);
}

bool has_attribute(LLVMValueRef function, const char *name) {
  return find_attribute(function, name);
}

void add_attribute(LLVMValueRef function, const char *name, uint64_t value) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, make_attribute(name, value));
}

void remove_attribute(LLVMValueRef function_or_call, const char *name) {
  (LLVMIsAFunction(function_or_call) ? LLVMRemoveEnumAttributeAtIndex
                                     : LLVMRemoveCallSiteEnumAttribute)(
      function_or_call, LLVMAttributeFunctionIndex, attribute_kind(name));
}

const char *text_attribute(LLVMValueRef function, const char *name) {
  LLVMAttributeRef attribute =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
  unsigned length = 0;
  const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
  return format("%.*s", (int)length, length ? text : "");
}

void set_text_attribute(LLVMValueRef function_or_call, const char *name, const char *text) {
  (LLVMIsAFunction(function_or_call) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(
      function_or_call, LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(ir.context, name, strlen(name), text, strlen(text)));
}

static void copy_attributes(LLVMValueRef model, LLVMValueRef function) {
  static const char *const inherited[] = {"sanitize_address", "sanitize_thread", "sanitize_memory",
                                          "optsize", "minsize"};
  unsigned count = LLVMGetAttributeCountAtIndex(model, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = (LLVMAttributeRef *)allocate(count * sizeof(LLVMAttributeRef));
  LLVMGetAttributesAtIndex(model, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (LLVMIsStringAttribute(attributes[i]))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[i]);
  for (size_t i = 0; i < COUNT_OF(inherited); i++)
    if (has_attribute(model, inherited[i]))
      add_attribute(function, inherited[i], 0);
  add_attribute(function, "uwtable", 2);
}

LLVMValueRef add_function_like(LLVMValueRef model, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMAddFunction(ir.module, name, type);
  if (model)
    copy_attributes(model, function);
  add_attribute(function, "nounwind", 0);
  return function;
}

void set_metadata(LLVMValueRef instruction, const char *kind, LLVMValueRef node) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(ir.context, kind, strlen(kind)), node);
}

LLVMValueRef get_metadata(LLVMValueRef instruction, const char *kind) {
  return LLVMGetMetadata(instruction, LLVMGetMDKindIDInContext(ir.context, kind, strlen(kind)));
}

//===-- Building ----------------------------------------------------------------------------===//

void build_before(LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(ir.builder, instruction);
  LLVMSetCurrentDebugLocation2(ir.builder, LLVMInstructionGetDebugLoc(instruction));
}

LLVMValueRef build_call(LLVMValueRef function, LLVMValueRef *arguments) {
  return LLVMBuildCall2(ir.builder, LLVMGlobalGetValueType(function), function, arguments,
                        LLVMCountParams(function), "");
}

LLVMValueRef build_offset(LLVMValueRef base, uint64_t offset) {
  return LLVMBuildInBoundsGEP2(ir.builder, ir.i8, base, (LLVMValueRef[]){int64(offset)}, 1, "");
}

LLVMValueRef build_intrinsic(const char *name, LLVMTypeRef *overloads, size_t overload_count,
                             LLVMValueRef *arguments) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  return build_call(LLVMGetIntrinsicDeclaration(ir.module, id, overloads, overload_count),
                    arguments);
}

LLVMValueRef named_function(const char *name) { return LLVMGetNamedFunction(ir.module, name); }

// The first part is the one that moves. Phis in the successors name the block that has the
// terminator, and the C API cannot change a phi's blocks.
LLVMBasicBlockRef split_after(LLVMValueRef instruction) {
  LLVMBasicBlockRef rest = LLVMGetInstructionParent(instruction);
  LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(ir.context, rest, "");
  FOR_EACH (user, users_of(LLVMBasicBlockAsValue(rest)))
    for (unsigned i = 0; LLVMIsATerminatorInst(user) && i < LLVMGetNumSuccessors(user); i++)
      if (LLVMGetSuccessor(user, i) == rest)
        LLVMSetSuccessor(user, i, head);
  build_in(head);
  for (LLVMValueRef moved = NULL; moved != instruction;) {
    moved = LLVMGetFirstInstruction(rest);
    LLVMSetCurrentDebugLocation2(ir.builder, LLVMInstructionGetDebugLoc(moved));
    LLVMInstructionRemoveFromParent(moved);
    LLVMInsertIntoBuilder(ir.builder, moved);
  }
  return rest;
}

LLVMModuleRef parse_module(const char *text) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", true);
  LLVMModuleRef module;
  char *message;
  if (LLVMParseIRInContext2(ir.context, buffer, &module, &message)) {
    report_error("internal error: %s", message);
    exit(EXIT_FAILURE);
  }
  LLVMDisposeMemoryBuffer(buffer);
  LLVMSetTarget(module, LLVMGetTarget(ir.module));
  LLVMSetModuleDataLayout(module, ir.layout);
  return module;
}

LLVMValueRef describe_loop(const char *hints) {
  LLVMModuleRef module = parse_module(format("!nodes = !{!0}\n!0 = distinct !{!0, %s}", hints));
  LLVMValueRef description;
  LLVMGetNamedMetadataOperands(module, "nodes", &description);
  LLVMDisposeModule(module);
  return description;
}

bool run_passes(const char *pipeline) { return run_passes_on(NULL, pipeline); }

bool run_passes_on(LLVMValueRef function, const char *pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetSLPVectorization(options, true);
  LLVMErrorRef error = function ? LLVMRunPassesOnFunction(function, pipeline, ir.machine, options)
                                : LLVMRunPasses(ir.module, pipeline, ir.machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error)
    return !llvm_reported_error();
  char *message = LLVMGetErrorMessage(error);
  report_error("internal error: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}
