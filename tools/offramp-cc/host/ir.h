// Conveniences over LLVM's C API, for the one module being compiled.
#pragma once

#include "common/lists.h"
#include "common/module.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <stdint.h>

extern struct ir {
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMTargetDataRef layout;
  LLVMTargetMachineRef machine; // that passes tune the code for, or NULL
  LLVMBuilderRef builder;
  LLVMTypeRef none, i1, i8, i32, i64, pointer;
} ir;

void ir_open(LLVMModuleRef module);
void ir_close(void);

// These are copies, so the module may change during a walk.
struct values defined_functions(void);
struct values global_variables(void);

// The function that an instruction calls directly, or NULL.
LLVMValueRef callee_of(LLVMValueRef instruction);
bool is_call_to(LLVMValueRef instruction, const char *name);
// Whether it calls a function whose name starts with `prefix`, such as "llvm.lifetime.".
bool is_intrinsic(LLVMValueRef instruction, const char *prefix);
// A load or store that is neither atomic nor volatile.
bool is_plain_access(LLVMValueRef instruction);
// What an address is an offset from.
LLVMValueRef base_of(LLVMValueRef address);
// An address as a base, a constant and a sum of terms. `values` are the terms' indices.
struct offsets {
  int64_t constant;
  struct values values;
  int64_t *scales;
};
// What one getelementptr adds to its first operand, in bytes.
struct offsets offsets_of(LLVMValueRef address);
// The operand of a load, a store or an atomic operation that is its address.
LLVMValueRef address_of(LLVMValueRef access);
// What a load reads or a store writes.
LLVMTypeRef accessed_type(LLVMValueRef access);
static inline uint64_t size_of(LLVMTypeRef type) { return LLVMABISizeOfType(ir.layout, type); }
static inline unsigned bits_in(LLVMTypeRef type) { return LLVMSizeOfTypeInBits(ir.layout, type); }
static inline bool is_kind(LLVMTypeRef type, LLVMTypeKind kind) {
  return LLVMGetTypeKind(type) == kind;
}
// 0 for anything but an instruction.
static inline LLVMOpcode opcode_of(LLVMValueRef value) { return LLVMGetInstructionOpcode(value); }
bool is_division(LLVMValueRef instruction); // of integers, or its remainder
bool is_static_alloca(LLVMValueRef instruction);
uint64_t alloca_size(LLVMValueRef alloca);
uint64_t constant_operand(LLVMValueRef user, unsigned index);
// Whether a call neither reads nor writes memory.
bool is_pure_call(LLVMValueRef call);
bool may_touch_memory(LLVMValueRef instruction);

// Attributes of a function or of a call as a whole.
LLVMAttributeRef make_attribute(const char *name, uint64_t value);
bool has_attribute(LLVMValueRef function, const char *name);
void add_attribute(LLVMValueRef function, const char *name, uint64_t value);
void remove_attribute(LLVMValueRef function_or_call, const char *name);
const char *text_attribute(LLVMValueRef function, const char *name); // "" if there is none
void set_text_attribute(LLVMValueRef function_or_call, const char *name, const char *text);
// The new function has the attributes that `model` has from the command line.
LLVMValueRef add_function_like(LLVMValueRef model, const char *name, LLVMTypeRef type);
void set_metadata(LLVMValueRef instruction, const char *kind, LLVMValueRef node);
LLVMValueRef get_metadata(LLVMValueRef instruction, const char *kind); // or NULL

static inline LLVMValueRef int32(uint64_t value) { return LLVMConstInt(ir.i32, value, false); }
static inline LLVMValueRef int64(uint64_t value) { return LLVMConstInt(ir.i64, value, false); }
static inline LLVMTypeRef integer_type(unsigned bits) {
  return LLVMIntTypeInContext(ir.context, bits);
}
// An integer of the type of `model`.
static inline LLVMValueRef int_like(LLVMValueRef model, int64_t value) {
  return LLVMConstInt(LLVMTypeOf(model), value & (UINT64_MAX >> (64 - bits_in(LLVMTypeOf(model)))),
                      false);
}
static inline void build_in(LLVMBasicBlockRef block) {
  LLVMPositionBuilderAtEnd(ir.builder, block);
}
// Also takes over the instruction's source location.
void build_before(LLVMValueRef instruction);
LLVMValueRef build_call(LLVMValueRef function, LLVMValueRef *arguments);
LLVMValueRef build_offset(LLVMValueRef base, uint64_t offset);
// `overloads` are the intrinsic's free types.
LLVMValueRef build_intrinsic(const char *name, LLVMTypeRef *overloads, size_t overload_count,
                             LLVMValueRef *arguments);
LLVMValueRef named_function(const char *name);

// Moves an instruction and all before it to a new block, in which the builder then stands and which
// the caller must end. Returns the block with the rest.
LLVMBasicBlockRef split_after(LLVMValueRef instruction);

// For what the C API cannot build. The text is ours, so it is well formed.
LLVMModuleRef parse_module(const char *text);
// The metadata of a loop, with these hints in LLVM's syntax.
LLVMValueRef describe_loop(const char *hints);
bool run_passes(const char *pipeline);
bool run_passes_on(LLVMValueRef function, const char *pipeline);
