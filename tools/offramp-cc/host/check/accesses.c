// Puts a call of the runtime before each access, and tells it of the private variables that a
// pointer can lead to.
#include "base/arithmetic.h"
#include "host/check/check.h"

#include <string.h>

// No GPU asks more of an access, whatever its type's alignment.
enum { MAX_ALIGNMENT = 16 };
// Enough for a pointer in a few nested loops, and keeps the search's time linear in the accesses.
enum { MAX_FOLLOWED_PHIS = 16 };

struct access {
  LLVMValueRef instruction, address, size;
  unsigned alignment;
  uint64_t flags;
  LLVMValueRef new_value, new_bytes; // of a plain write, one of the two
};

// What is known while one function is instrumented.
struct function {
  LLVMValueRef value;
  LLVMValueRef arguments; // the launch's, in an item function
  LLVMValueRef spill;     // has a value that is about to be stored
  struct map retried;     // addresses of atomics that may follow a plain read
};

static uint64_t access_count;

//===-- Addresses ---------------------------------------------------------------------------===//

static LLVMOpcode any_opcode_of(LLVMValueRef value) {
  return LLVMIsAInstruction(value)    ? LLVMGetInstructionOpcode(value)
         : LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value)
                                      : 0;
}

static LLVMValueRef without_casts(LLVMValueRef address) {
  while (any_opcode_of(address) == LLVMAddrSpaceCast)
    address = LLVMGetOperand(address, 0);
  return address;
}

// Adds what one getelementptr does to `*offset`, and returns whether that is a constant.
static bool add_offset(LLVMValueRef address, uint64_t *offset) {
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  for (int i = 1; i < LLVMGetNumOperands(address); i++) {
    if (!LLVMIsAConstantInt(LLVMGetOperand(address, i)))
      return false;
    uint64_t index = (uint64_t)LLVMConstIntGetSExtValue(LLVMGetOperand(address, i));
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      *offset += LLVMOffsetOfElement(ir.layout, type, (unsigned)index);
      type = LLVMStructGetTypeAtIndex(type, (unsigned)index);
    } else {
      type = i > 1 ? LLVMGetElementType(type) : type;
      *offset += index * LLVMABISizeOfType(ir.layout, type);
    }
  }
  return true;
}

// Whether all that a pointer may be is derived from `*root`, which this sets if it is NULL.
static bool has_one_root(LLVMValueRef pointer, LLVMValueRef *root, struct values *seen) {
  while (any_opcode_of(pointer = without_casts(pointer)) == LLVMGetElementPtr)
    pointer = LLVMGetOperand(pointer, 0);
  if (!LLVMIsAPHINode(pointer)) {
    *root = *root ? *root : pointer;
    return pointer == *root;
  }
  if (values_contain(seen, pointer))
    return true;
  values_add(seen, pointer);
  bool is_same = seen->count <= MAX_FOLLOWED_PHIS;
  for (unsigned i = 0; is_same && i < LLVMCountIncoming(pointer); i++)
    is_same = has_one_root(LLVMGetIncomingValue(pointer, i), root, seen);
  return is_same;
}

// A pointer that a loop moves along has the base that it started from. Gives UINT64_MAX for an
// offset that is not constant.
static LLVMValueRef find_base(LLVMValueRef address, uint64_t *out_offset) {
  bool is_constant = true;
  uint64_t offset = 0;
  for (; any_opcode_of(address = without_casts(address)) == LLVMGetElementPtr;
       address = LLVMGetOperand(address, 0))
    is_constant &= add_offset(address, &offset);
  LLVMValueRef root = NULL;
  bool moves = LLVMIsAPHINode(address) && has_one_root(address, &root, &(struct values){0}) && root;
  *out_offset = is_constant && !moves ? offset : UINT64_MAX;
  return moves ? root : address;
}

// The size of a private variable, if it is one and that is constant. Otherwise UINT64_MAX.
static uint64_t private_size(LLVMValueRef base) {
  if (!LLVMIsAArgument(base))
    return is_static_alloca(base) ? alloca_size(base) : UINT64_MAX;
  LLVMValueRef function = LLVMGetParamParent(base);
  unsigned index = 0;
  while (LLVMGetParam(function, index) != base)
    index++;
  LLVMAttributeRef copied =
      LLVMGetEnumAttributeAtIndex(function, index + 1, attribute_kind("byval"));
  return copied ? LLVMABISizeOfType(ir.layout, LLVMGetTypeAttributeValue(copied)) : UINT64_MAX;
}

static LLVMValueRef private_name(LLVMValueRef variable) {
  const char *name = variable_name(name_of(variable), false);
  return text_constant(*name && !matches(name, "vla vla[0-9]*") ? name : "(unnamed)");
}

//===-- One access --------------------------------------------------------------------------===//

static LLVMValueRef build_spill(struct function *function, const struct access *access) {
  LLVMTypeRef type = LLVMTypeOf(access->new_value);
  if (!function->spill || alloca_size(function->spill) < LLVMABISizeOfType(ir.layout, type)) {
    build_before(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function->value)));
    function->spill = LLVMBuildAlloca(ir.builder, type, "");
    build_before(access->instruction);
  }
  LLVMSetAlignment(LLVMBuildStore(ir.builder, access->new_value, function->spill), 1);
  return function->spill;
}

static bool lies_within(const struct access *access, uint64_t offset, uint64_t whole) {
  if (offset > whole || !LLVMIsAConstantInt(access->size))
    return false;
  return LLVMConstIntGetZExtValue(access->size) <= whole - offset &&
         offset % access->alignment == 0;
}

static void check(struct function *function, struct access access) {
  uint64_t offset;
  LLVMValueRef base = find_base(access.address, &offset);
  uint64_t whole = private_size(base);
  access.alignment = (unsigned)smaller(larger(access.alignment, 1), MAX_ALIGNMENT);
  if (base == function->arguments && offset != UINT64_MAX)
    return;
  if (whole != UINT64_MAX && lies_within(&access, offset, whole))
    return;
  if (LLVMIsAGlobalVariable(base) && LLVMIsGlobalConstant(base) && !(access.flags & SITE_WRITES) &&
      lies_within(&access, offset, LLVMABISizeOfType(ir.layout, LLVMGlobalGetValueType(base))))
    return;

  LLVMValueRef site = int64(site_of(access.instruction, access_count++) | access.flags |
                            (uint64_t)__builtin_ctz(access.alignment) << SITE_ALIGNMENT_SHIFT);
  build_before(access.instruction);
  if (whole != UINT64_MAX) {
    LLVMValueRef from = LLVMBuildPtrToInt(ir.builder, base, ir.i64, "");
    LLVMValueRef to = LLVMBuildPtrToInt(ir.builder, access.address, ir.i64, "");
    build_import("private_access",
                 (LLVMValueRef[]){LLVMBuildSub(ir.builder, to, from, ""), access.size, int64(whole),
                                  private_name(base), site});
    return;
  }
  LLVMValueRef new_bytes = access.new_value   ? build_spill(function, &access)
                           : access.new_bytes ? access.new_bytes
                                              : LLVMConstNull(ir.pointer);
  build_import("access", (LLVMValueRef[]){access.address, access.size, base, new_bytes, site});
}

static bool releases(LLVMAtomicOrdering ordering) {
  return ordering == LLVMAtomicOrderingRelease || ordering >= LLVMAtomicOrderingAcquireRelease;
}

// As for a bit-field, or for one element of a vector.
static bool only_merges(LLVMValueRef load) {
  LLVMUseRef use = LLVMGetFirstUse(load);
  LLVMValueRef user = use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
  return starts_with(name_of(load), "bf.load") || LLVMIsAInsertElementInst(user) ||
         LLVMIsAShuffleVectorInst(user);
}

static uint64_t flags_of(const struct function *function, LLVMValueRef instruction,
                         LLVMValueRef address) {
  LLVMAtomicOrdering ordering = LLVMIsAAtomicCmpXchgInst(instruction)
                                    ? LLVMGetCmpXchgSuccessOrdering(instruction)
                                    : LLVMGetOrdering(instruction);
  uint64_t flags =
      (ordering ? SITE_ATOMIC : 0) | (LLVMGetVolatile(instruction) ? SITE_VOLATILE : 0);
  bool is_used = LLVMGetFirstUse(instruction);
  flags |= flags && is_used ? SITE_OBSERVES : 0;
  if (LLVMIsALoadInst(instruction))
    return flags | SITE_READS | (only_merges(instruction) ? SITE_MERGES : 0) |
           (map_get(&function->retried, without_casts(address)) ? SITE_ATOMIC : 0);
  bool only_writes = LLVMIsAStoreInst(instruction) ||
                     (LLVMIsAAtomicRMWInst(instruction) && !is_used &&
                      LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpXchg);
  return flags | SITE_WRITES | (only_writes ? 0 : SITE_READS) |
         (releases(ordering) ? SITE_RELEASES : 0);
}

static bool is_access(LLVMValueRef instruction) {
  return LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ||
         LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction);
}

static void check_instruction(struct function *function, LLVMValueRef instruction) {
  bool is_store = LLVMIsAStoreInst(instruction);
  LLVMValueRef address = LLVMGetOperand(instruction, is_store);
  LLVMValueRef value =
      LLVMIsALoadInst(instruction) ? instruction : LLVMGetOperand(instruction, !is_store);
  check(function,
        (struct access){instruction, address,
                        int64(LLVMStoreSizeOfType(ir.layout, LLVMTypeOf(value))),
                        LLVMGetAlignment(instruction), flags_of(function, instruction, address),
                        is_store ? value : NULL, NULL});
}

//===-- Calls -------------------------------------------------------------------------------===//

static bool calls(LLVMValueRef call, const char *patterns) {
  LLVMValueRef callee = callee_of(call);
  return callee && LLVMIsDeclaration(callee) && matches(name_of(callee), patterns);
}

static bool is_copy_or_fill(LLVMValueRef call) {
  return calls(call, "llvm.memcpy.* llvm.memmove.* llvm.memset.* memcpy memmove memset") &&
         LLVMGetNumArgOperands(call) >= 3;
}

static unsigned argument_alignment(LLVMValueRef call, unsigned index) {
  LLVMAttributeRef aligned = LLVMGetCallSiteEnumAttribute(call, index + 1, attribute_kind("align"));
  return aligned ? (unsigned)LLVMGetEnumAttributeValue(aligned) : 1;
}

static void check_copy_or_fill(struct function *function, LLVMValueRef call) {
  LLVMValueRef source = LLVMGetOperand(call, 1), size = LLVMGetOperand(call, 2);
  bool fills = calls(call, "*memset*");
  if (!fills)
    check(function,
          (struct access){call, source, size, argument_alignment(call, 1), .flags = SITE_READS});
  check(function, (struct access){call, LLVMGetOperand(call, 0), size, argument_alignment(call, 0),
                                  SITE_WRITES | (fills ? SITE_FILLS : 0), fills ? source : NULL,
                                  fills ? NULL : source});
}

// Two items may get the same block in turn.
static void note_allocation(LLVMValueRef call) {
  unsigned index = calls(call, "calloc realloc aligned_alloc");
  if (LLVMTypeOf(call) != ir.pointer || LLVMGetNumArgOperands(call) <= index)
    return;
  LLVMValueRef size = LLVMGetOperand(call, index);
  build_before(LLVMGetNextInstruction(call));
  if (calls(call, "calloc"))
    size = LLVMBuildMul(ir.builder, size, LLVMGetOperand(call, 0), "");
  build_import("renew", (LLVMValueRef[]){call, size});
}

static void check_call(struct function *function, LLVMValueRef call) {
  if (is_copy_or_fill(call)) {
    check_copy_or_fill(function, call);
  } else if (calls(call, "malloc calloc realloc aligned_alloc _Zn[wa]m*")) {
    note_allocation(call);
  } else if (calls(call, "*") && !calls(call, "__offramp_* llvm.prefetch* llvm.assume")) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
      LLVMValueRef argument = LLVMGetOperand(call, i);
      build_before(call);
      if (LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMPointerTypeKind &&
          !LLVMIsAConstant(argument) && !LLVMIsAAllocaInst(base_of(argument)))
        build_import("lend", &argument);
    }
  }
}

//===-- Private variables -------------------------------------------------------------------===//

// Whether anything can reach it but by accesses whose base it is.
static bool escapes(LLVMValueRef address) {
  FOR_EACH (user, users_of(address)) {
    if (LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user)
            ? escapes(user)
            : !LLVMIsALoadInst(user) && !LLVMIsAICmpInst(user) && !is_copy_or_fill(user) &&
                  !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address))
      return true;
  }
  return false;
}

static struct values find_escaping(LLVMValueRef function) {
  struct values found = {0};
  for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
    if (private_size(at) != UINT64_MAX && escapes(at))
      values_add(&found, at);
  FOR_EACH (at, instructions_of(function))
    if (LLVMIsAAllocaInst(at) && (!is_static_alloca(at) || escapes(at)))
      values_add(&found, at);
  return found;
}

static LLVMValueRef first_after_allocas(LLVMValueRef instruction) {
  while (is_static_alloca(instruction))
    instruction = LLVMGetNextInstruction(instruction);
  return instruction;
}

static void declare_privates(LLVMValueRef function, struct values variables) {
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
  build_before(first_after_allocas(first));
  LLVMValueRef count = build_import("count_privates", NULL);
  FOR_EACH (variable, variables) {
    LLVMValueRef after = LLVMIsAArgument(variable) ? count : variable;
    LLVMValueRef next = first_after_allocas(LLVMGetNextInstruction(after));
    build_before(next == count ? LLVMGetNextInstruction(count) : next);
    LLVMValueRef size = int64(private_size(variable));
    if (private_size(variable) == UINT64_MAX)
      size = LLVMBuildMul(
          ir.builder, LLVMBuildIntCast2(ir.builder, LLVMGetOperand(variable, 0), ir.i64, false, ""),
          int64(LLVMABISizeOfType(ir.layout, LLVMGetAllocatedType(variable))), "");
    build_import("add_private", (LLVMValueRef[]){variable, size, private_name(variable)});
  }
  FOR_EACH (instruction, instructions_of(function)) {
    build_before(instruction);
    if (LLVMIsAReturnInst(instruction))
      build_import("restore_privates", &count);
  }
}

//===-- The step ----------------------------------------------------------------------------===//

// A loop around a compare-and-swap starts with a plain read, and a maximum is often tried only if
// such a read says that it would count. Neither minds a stale value.
static bool may_follow_a_read(LLVMValueRef instruction) {
  LLVMAtomicRMWBinOp operation = LLVMIsAAtomicRMWInst(instruction)
                                     ? LLVMGetAtomicRMWBinOp(instruction)
                                     : LLVMAtomicRMWBinOpAdd;
  return LLVMIsAAtomicCmpXchgInst(instruction) ||
         (operation >= LLVMAtomicRMWBinOpMax && operation <= LLVMAtomicRMWBinOpUMin) ||
         operation == LLVMAtomicRMWBinOpFMax || operation == LLVMAtomicRMWBinOpFMin;
}

static void check_function(const struct program *program, LLVMValueRef value) {
  struct function function = {.value = value,
                              .arguments =
                                  is_item_function(program, value) ? LLVMGetParam(value, 0) : NULL};
  // Without these marks no two variables share a place on the stack.
  FOR_EACH (call, calls_of(value))
    if (is_intrinsic(call, "llvm.lifetime."))
      LLVMInstructionEraseFromParent(call);
  struct values instructions = instructions_of(value), escaping = find_escaping(value);
  FOR_EACH (instruction, instructions)
    if (may_follow_a_read(instruction))
      map_put(&function.retried, without_casts(LLVMGetOperand(instruction, 0)), instruction);
  FOR_EACH (instruction, instructions) {
    if (is_access(instruction)) {
      check_instruction(&function, instruction);
    } else if (LLVMIsACallInst(instruction)) {
      check_call(&function, instruction);
    } else if (LLVMIsAFenceInst(instruction) && releases(LLVMGetOrdering(instruction))) {
      build_before(instruction);
      build_import("fence", NULL);
    }
  }
  if (escaping.count)
    declare_privates(value, escaping);
}

// These passes add no access, and drop only one that repeats another.
static bool inline_and_tidy(const struct program *program) {
  static const char *const constant[] = {BUILTIN_ID, BUILTIN_LOCAL};
  for (size_t i = 0; i < COUNT_OF(constant); i++)
    if (named_function(constant[i]))
      make_constant(named_function(constant[i]));
  FOR_EACH (function, defined_functions()) {
    remove_attribute(function, "optnone");
    remove_attribute(function, "memory");
    if (function != program->model && !is_item_function(program, function) &&
        LLVMGetLinkage(function) == LLVMExternalLinkage)
      hide_global(function);
  }
  return run_passes("always-inline,globaldce,function(mem2reg,early-cse)");
}

bool check_accesses(struct program *program) {
  forget_constants();
  access_count = 0;
  if (!inline_and_tidy(program))
    return false;
  FOR_EACH (function, defined_functions())
    check_function(program, function);
  return true;
}
