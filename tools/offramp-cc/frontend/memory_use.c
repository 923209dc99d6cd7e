// What the checking mode needs to know of a kernel's use of memory; see formats/signature.h. Both
// questions are put to every function that the kernel can call, as clang wrote it.
#include "base/arithmetic.h"
#include "frontend/frontend.h"

#include <llvm-c/Target.h>

enum { WORD = 8, SYSTEM_SCOPE = 1 }; // the second is LLVM's number for it

// Functions of other libraries that take a pointer, but only to read it or to store a number.
#define HARMLESS_CALLS                                                                             \
  "llvm.* __offramp* __nv_* __ocml_* *printf* puts __assert* free sincos* frexp* modf* remquo*"
#define SIGNALLING_CALLS "*atomic* *membar.sys* *fence.*sys*"

typedef bool instruction_test(LLVMValueRef instruction, void *argument);

static bool search(LLVMValueRef function, instruction_test *test, void *argument, void **visited) {
  if (!is_first_visit(visited, function))
    return false;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMIsAFunction(LLVMGetCalledValue(at)) : NULL;
    if (test(at, argument) ||
        (callee && !LLVMIsDeclaration(callee) && search(callee, test, argument, visited)))
      return true;
  }
  return false;
}

static bool reaches(LLVMValueRef kernel, instruction_test *test, void *argument) {
  void *visited = NULL;
  bool is_found = search(kernel, test, argument, &visited);
  forget_visits(visited);
  return is_found;
}

static LLVMTargetDataRef layout_of(LLVMValueRef function) {
  return LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
}

// Whether it surely points into private or local memory.
static bool is_hidden(LLVMValueRef address) {
  for (;; address = LLVMGetOperand(address, 0)) {
    if (LLVMIsAAllocaInst(address) || is_local_variable(address))
      return true;
    LLVMOpcode opcode = LLVMIsAConstantExpr(address) ? LLVMGetConstOpcode(address)
                                                     : LLVMGetInstructionOpcode(address);
    if (opcode != LLVMGetElementPtr && opcode != LLVMAddrSpaceCast)
      return false;
  }
}

//===-- Quiet kernels -----------------------------------------------------------------------===//

// `bits` gathers the sizes and alignments of the writes.
struct writes {
  LLVMTargetDataRef layout;
  uint64_t bits;
};

static bool call_may_signal(LLVMValueRef call, struct writes *writes) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAMemIntrinsic(call) && !is_hidden(LLVMGetOperand(call, 0))) {
    LLVMAttributeRef aligned = LLVMGetCallSiteEnumAttribute(call, 1, attribute_kind("align"));
    LLVMValueRef size = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
    writes->bits |=
        aligned && size ? LLVMGetEnumAttributeValue(aligned) | LLVMConstIntGetZExtValue(size) : 1;
    return LLVMConstIntGetZExtValue(LLVMGetOperand(call, 3)); // volatile
  }
  if (!LLVMIsAInlineAsm(callee) && (!LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee)))
    return !LLVMIsAFunction(callee);
  size_t length = 0;
  const char *text = LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &length)
                                              : LLVMGetValueName2(callee, &length);
  text = format("%.*s", (int)length, text);
  bool takes_pointer = false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    takes_pointer |= LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call, i))) == LLVMPointerTypeKind;
  return matches(text, SIGNALLING_CALLS) || (takes_pointer && !matches(text, HARMLESS_CALLS));
}

static bool is_plain(LLVMValueRef access) {
  if (LLVMGetVolatile(access) || LLVMIsAAtomicCmpXchgInst(access))
    return false;
  // A sum of floats is a result, where a count may be there for the host to watch.
  return LLVMIsAAtomicRMWInst(access)
             ? LLVMGetAtomicRMWBinOp(access) >= LLVMAtomicRMWBinOpFAdd &&
                   LLVMGetAtomicRMWBinOp(access) <= LLVMAtomicRMWBinOpFMin &&
                   LLVMGetOrdering(access) == LLVMAtomicOrderingMonotonic
             : LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
}

static bool may_signal(LLVMValueRef at, void *argument) {
  struct writes *writes = argument;
  switch (LLVMGetInstructionOpcode(at)) {
  case LLVMCall:
    return call_may_signal(at, writes);
  case LLVMFence:
    return LLVMGetAtomicSyncScopeID(at) == SYSTEM_SCOPE;
  case LLVMLoad:
    return !is_plain(at) && !is_hidden(LLVMGetOperand(at, 0));
  case LLVMStore:
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg: {
    bool is_store = LLVMIsAStoreInst(at);
    if (is_hidden(LLVMGetOperand(at, is_store)))
      return false;
    writes->bits |= LLVMGetAlignment(at) |
                    LLVMStoreSizeOfType(writes->layout, LLVMTypeOf(LLVMGetOperand(at, !is_store)));
    return !is_plain(at);
  }
  default:
    return LLVMIsAInvokeInst(at);
  }
}

unsigned quiet_unit(LLVMValueRef kernel) {
  struct writes writes = {layout_of(kernel), WORD};
  return reaches(kernel, may_signal, &writes) ? 0 : (unsigned)lowest_bit(writes.bits);
}

//===-- Pointers in structs -----------------------------------------------------------------===//

struct member {
  LLVMTypeRef type; // of the struct
  unsigned index;
};

// A comparison does not use a pointer, nor does copying it to another struct.
static bool is_used(LLVMValueRef pointer) {
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_copy =
        LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer &&
        (!is_hidden(LLVMGetOperand(user, 1)) || LLVMIsAGetElementPtrInst(LLVMGetOperand(user, 1)));
    if (!is_copy && !LLVMIsAICmpInst(user) && !LLVMIsAPtrToIntInst(user))
      return true;
  }
  return false;
}

static bool uses_member(LLVMValueRef at, void *argument) {
  const struct member *member = argument;
  LLVMValueRef address =
      LLVMIsALoadInst(at) ? LLVMIsAGetElementPtrInst(LLVMGetOperand(at, 0)) : NULL;
  return address && LLVMGetGEPSourceElementType(address) == member->type &&
         LLVMGetNumOperands(address) == 3 &&
         LLVMConstIntGetZExtValue(LLVMGetOperand(address, 2)) == member->index && is_used(at);
}

// Unions and arrays are left out, since a part of them is often unset.
static void list_pointers(LLVMValueRef kernel, LLVMTypeRef type, uint64_t start,
                          const char **offsets) {
  const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
  if (!name || starts_with(name, "union."))
    return;
  for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++) {
    LLVMTypeRef member = LLVMStructGetTypeAtIndex(type, i);
    uint64_t offset = start + LLVMOffsetOfElement(layout_of(kernel), type, i);
    list_pointers(kernel, member, offset, offsets);
    if (LLVMGetTypeKind(member) == LLVMPointerTypeKind &&
        LLVMABISizeOfType(layout_of(kernel), member) == WORD &&
        reaches(kernel, uses_member, &(struct member){type, i}))
      *offsets = *offsets ? format("%s,%lu", *offsets, offset) : format("%lu", offset);
  }
}

const char *used_pointers(LLVMValueRef kernel, LLVMTypeRef type) {
  const char *offsets = NULL;
  list_pointers(kernel, type, 0, &offsets);
  return offsets;
}
