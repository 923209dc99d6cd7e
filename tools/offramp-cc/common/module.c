#include "common/module.h"

#include "common/lists.h"
#include "formats/bitcode.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <search.h>
#include <string.h>

bool is_kernel(LLVMValueRef function) {
  LLVMCallConv convention = LLVMGetFunctionCallConv(function);
  return !LLVMIsDeclaration(function) &&
         (convention == LLVMSPIRKERNELCallConv || convention == LLVMPTXKernelCallConv ||
          convention == LLVMAMDGPUKERNELCallConv);
}

LLVMValueRef next_instruction(LLVMValueRef function, LLVMValueRef instruction) {
  if (instruction && LLVMGetNextInstruction(instruction))
    return LLVMGetNextInstruction(instruction);
  LLVMBasicBlockRef block = instruction
                                ? LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction))
                                : LLVMGetFirstBasicBlock(function);
  return block ? LLVMGetFirstInstruction(block) : NULL;
}

const char *source_file_of(LLVMValueRef instruction) {
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(instruction, &length);
  return length ? format("%.*s", (int)length, file) : "";
}

void set_name(LLVMValueRef value, const char *name) {
  LLVMSetValueName2(value, name, strlen(name));
}

LLVMValueRef get_intrinsic(LLVMModuleRef module, const char *name, LLVMTypeRef overload) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  return LLVMGetIntrinsicDeclaration(module, id, &overload, overload != NULL);
}

LLVMValueRef get_assembly(LLVMTypeRef type, const char *text, const char *constraints,
                          bool is_volatile) {
  return LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), is_volatile,
                          false, LLVMInlineAsmDialectATT, false);
}

unsigned attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

void copy_attributes_at(LLVMValueRef from, LLVMAttributeIndex from_index, LLVMValueRef to,
                        LLVMAttributeIndex to_index) {
  unsigned count = LLVMGetAttributeCountAtIndex(from, from_index);
  LLVMAttributeRef *attributes = (LLVMAttributeRef *)allocate(count * sizeof *attributes);
  LLVMGetAttributesAtIndex(from, from_index, attributes);
  for (unsigned i = 0; i < count; i++)
    LLVMAddAttributeAtIndex(to, to_index, attributes[i]);
}

LLVMValueRef remake_function(LLVMValueRef old, LLVMTypeRef *types, unsigned count) {
  LLVMValueRef function = LLVMAddFunction(
      LLVMGetGlobalParent(old), "",
      LLVMFunctionType(LLVMGetReturnType(LLVMGlobalGetValueType(old)), types, count, false));
  LLVMSetFunctionCallConv(function, LLVMGetFunctionCallConv(old));
  LLVMSetLinkage(function, LLVMGetLinkage(old));
  LLVMSetVisibility(function, LLVMGetVisibility(old));
  copy_attributes_at(old, LLVMAttributeFunctionIndex, function, LLVMAttributeFunctionIndex);
  size_t entry_count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(old, &entry_count);
  for (unsigned i = 0; i < entry_count; i++)
    LLVMGlobalSetMetadata(function, LLVMValueMetadataEntriesGetKind(entries, i),
                          LLVMValueMetadataEntriesGetMetadata(entries, i));
  LLVMDisposeValueMetadataEntries(entries);
  for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(old));) {
    LLVMRemoveBasicBlockFromParent(block);
    LLVMAppendExistingBasicBlock(function, block);
  }
  return function;
}

void replace_function(LLVMValueRef old, LLVMValueRef function) {
  const char *name = format("%s", name_of(old));
  LLVMReplaceAllUsesWith(old, function);
  LLVMDeleteFunction(old);
  set_name(function, name);
}

static int compare_addresses(const void *left, const void *right) {
  return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

bool is_first_visit(void **set, LLVMValueRef value) {
  return !tfind(value, set, compare_addresses) && tsearch(value, set, compare_addresses);
}

static void keep(void *value) { (void)value; }

void forget_visits(void *set) { tdestroy(set, keep); }

void move_variable(LLVMValueRef variable, unsigned space) {
  if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == space)
    return;
  const char *name = format("%s", name_of(variable));
  LLVMValueRef moved = LLVMAddGlobalInAddressSpace(LLVMGetGlobalParent(variable),
                                                   LLVMGlobalGetValueType(variable), "", space);
  LLVMSetInitializer(moved, LLVMGetInitializer(variable));
  LLVMSetLinkage(moved, LLVMGetLinkage(variable));
  LLVMSetVisibility(moved, LLVMGetVisibility(variable));
  LLVMSetGlobalConstant(moved, LLVMIsGlobalConstant(variable));
  LLVMSetExternallyInitialized(moved, LLVMIsExternallyInitialized(variable));
  LLVMSetAlignment(moved, LLVMGetAlignment(variable));
  LLVMReplaceAllUsesWith(variable, LLVMConstAddrSpaceCast(moved, LLVMTypeOf(variable)));
  LLVMDeleteGlobal(variable);
  set_name(moved, name);
}

LLVMValueRef build_constant(LLVMBuilderRef builder, LLVMValueRef constant,
                            LLVMValueRef (*replace)(LLVMValueRef part, void *context),
                            void *context) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  LLVMValueRef replacement = replace(constant, context);
  if (replacement)
    return replacement;
  bool is_aggregate = LLVMIsAConstantStruct(constant) || LLVMIsAConstantArray(constant);
  if (!is_aggregate && !LLVMIsAConstantVector(constant) && !LLVMIsAConstantExpr(constant))
    return constant;
  struct values parts = operands_of(constant);
  bool is_changed = false;
  for (size_t i = 0; i < parts.count; i++) {
    parts.at[i] = build_constant(builder, parts.at[i], replace, context);
    is_changed |= !LLVMIsAConstant(parts.at[i]);
  }
  if (!is_changed)
    return constant;
  if (!LLVMIsAConstantExpr(constant)) {
    LLVMValueRef whole = LLVMGetPoison(type);
    for (unsigned i = 0; i < parts.count; i++)
      whole =
          is_aggregate
              ? LLVMBuildInsertValue(builder, whole, parts.at[i], i, "")
              : LLVMBuildInsertElement(
                    builder, whole, parts.at[i],
                    LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(type)), i, false), "");
    return whole;
  }
  LLVMOpcode opcode = LLVMGetConstOpcode(constant);
  if (opcode == LLVMGetElementPtr)
    return LLVMBuildGEPWithNoWrapFlags(builder, LLVMGetGEPSourceElementType(constant), parts.at[0],
                                       parts.at + 1, parts.count - 1, "",
                                       LLVMGEPGetNoWrapFlags(constant));
  if (opcode == LLVMAddrSpaceCast) // the replacement may lie in another space
    return LLVMBuildPointerCast(builder, parts.at[0], type, "");
  return parts.count == 1 ? LLVMBuildCast(builder, opcode, parts.at[0], type, "")
                          : LLVMBuildBinOp(builder, opcode, parts.at[0], parts.at[1], "");
}

LLVMValueRef build_hidden_zero(LLVMBuilderRef builder, LLVMTypeRef type) {
  enum { GPU_GLOBAL_SPACE = 1 };
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  const char *name = format("offramp.zero%u", LLVMGetIntTypeWidth(type));
  LLVMValueRef zero = LLVMGetNamedGlobal(module, name);
  if (!zero) {
    bool is_gpu = matches(LLVMGetTarget(module), "nvptx* amdgcn*");
    zero = LLVMAddGlobalInAddressSpace(module, type, name, is_gpu ? GPU_GLOBAL_SPACE : 0);
    LLVMSetInitializer(zero, LLVMConstNull(type));
    LLVMSetLinkage(zero, LLVMPrivateLinkage);
    LLVMSetGlobalConstant(zero, true);
    LLVMSetExternallyInitialized(zero, true);
  }
  return LLVMBuildLoad2(builder, type, zero, "");
}

static bool error_reported;

static void print_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *unused) {
  (void)unused;
  char *text = LLVMGetDiagInfoDescription(diagnostic);
  LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(diagnostic);
  if (severity == LLVMDSError) {
    report_error("%s", text);
    error_reported = true;
  } else if (severity == LLVMDSWarning) {
    report_warning("%s", text);
  }
  LLVMDisposeMessage(text);
}

LLVMContextRef create_context(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, print_diagnostic, NULL);
  return context;
}

bool llvm_reported_error(void) { return error_reported; }

LLVMModuleRef parse_bitcode(LLVMContextRef context, const char *bytes, size_t size,
                            const char *name) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes, size, name, false);
  LLVMModuleRef module = NULL;
  bool failed = LLVMParseBitcodeInContext2(context, buffer, &module);
  LLVMDisposeMemoryBuffer(buffer);
  return failed ? NULL : module;
}

LLVMModuleRef read_bitcode(LLVMContextRef context, const char *path, const char *name) {
  size_t size;
  const char *bytes = read_file(path, &size);
  return bytes ? parse_bitcode(context, bytes, size, name) : NULL;
}

LLVMModuleRef read_ir(LLVMContextRef context, const char *path, const char *layout) {
  size_t size;
  const char *bytes = read_file(path, &size);
  if (!bytes)
    return NULL;
  if (layout && !is_bitcode(bytes, size)) {
    bytes += byte_order_mark_size(bytes, size);
    // The last layout counts. A carriage return ends our line without being counted as one.
    bytes = format("target datalayout = \"%s\"\r%s", layout, bytes);
    size = strlen(bytes);
  }
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes, size, path, true);
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (LLVMParseIRInContext2(context, buffer, &module, &message))
    report_error("%s", message);
  LLVMDisposeMessage(message);
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}

bool write_bitcode(LLVMModuleRef module, const char *path) {
  return LLVMWriteBitcodeToFile(module, path) == 0 || report_error("cannot write '%s'", path);
}

void run_own_passes(LLVMModuleRef module, const char *pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMCantFail(LLVMRunPasses(module, pipeline, NULL, options));
  LLVMDisposePassBuilderOptions(options);
}
