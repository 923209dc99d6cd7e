// Mends what flang 22 writes for a GPU.
//
// In a generic kernel one thread runs the code outside `parallel`, and hands the regions to others.
// flang has none of what that takes: its variables lie on that thread's own stack, and it marks
// some such kernels as SPMD, so that every thread would repeat the serial code and its stores.
#include "base/arithmetic.h"
#include "formats/openmp_device.h"
#include "openmp/openmp.h"

#include <llvm-c/Target.h>
#include <string.h>

// A third of the local memory that any GPU has. With more variables, a region gets one thread.
enum { MOST_SHARED_BYTES = 16 * KIB };

// flang makes a function of each construct's body, and names it after the kernel.
static bool is_part_of(LLVMValueRef function, LLVMValueRef kernel) {
  return function == kernel || starts_with(name_of(function), format("%s..", name_of(kernel)));
}

//===-- The kernel's environment ------------------------------------------------------------===//

// The main thread has a warp to itself, which flang's limit for the team does not count.
static void add_main_warp(LLVMValueRef kernel, LLVMValueRef environment, unsigned lanes) {
  enum { LARGEST_BLOCK = 1024 };
  uint64_t threads =
      smaller(kernel_setting(environment, SETTING_MAX_THREADS) + lanes, LARGEST_BLOCK);
  change_setting(environment, SETTING_MAX_THREADS, threads);
  const char *const limits[][2] = {
      {"omp_target_thread_limit", ""}, {"nvvm.maxntid", ""}, {"amdgpu-flat-work-group-size", "1,"}};
  FOR_FUNCTIONS (part, LLVMGetGlobalParent(kernel))
    for (size_t i = 0; is_part_of(part, kernel) && i < COUNT_OF(limits); i++)
      if (LLVMGetStringAttributeAtIndex(part, LLVMAttributeFunctionIndex, limits[i][0],
                                        strlen(limits[i][0])))
        LLVMAddTargetDependentFunctionAttr(part, limits[i][0],
                                           format("%s%lu", limits[i][1], threads));
}

//===-- The main thread's variables ---------------------------------------------------------===//

struct sharing {
  LLVMValueRef kernel;
  uint64_t bytes;   // of the variables that the workers may use, or UINT64_MAX if some cannot move
  bool is_changing; // else it only counts
};

static bool is_cast_or_marker(LLVMValueRef user) {
  return LLVMIsAAddrSpaceCastInst(user) || starts_with(callee_of(user), "llvm.lifetime.");
}

static uint64_t movable_size(LLVMModuleRef module, LLVMValueRef variable) {
  LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(variable, 0));
  // Where the stack has an address space of its own, code uses the variable through a cast.
  for (LLVMUseRef use = LLVMGetFirstUse(variable); use; use = LLVMGetNextUse(use))
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) && !is_cast_or_marker(LLVMGetUser(use)))
      return UINT64_MAX;
  return count
             ? LLVMConstIntGetZExtValue(count) * LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                                                   LLVMGetAllocatedType(variable))
             : UINT64_MAX;
}

// One thread of a team runs the function, and it does not recurse, so one copy is enough.
static void move_to_local_memory(LLVMModuleRef module, LLVMValueRef variable) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef local =
      add_local_variable(module, movable_size(module, variable), LLVMGetAlignment(variable));
  LLVMValueRef address = LLVMConstAddrSpaceCast(local, LLVMPointerTypeInContext(context, 0));
  for (LLVMUseRef use = LLVMGetFirstUse(variable), next; use; use = next) {
    next = LLVMGetNextUse(use);
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAAddrSpaceCastInst(user))
      LLVMReplaceAllUsesWith(user, LLVMConstPointerCast(local, LLVMTypeOf(user)));
    if (is_cast_or_marker(user))
      LLVMInstructionEraseFromParent(user);
  }
  if (LLVMGetFirstUse(variable))
    LLVMReplaceAllUsesWith(variable, address);
}

static bool has_stack_pointer(LLVMTypeRef structure) {
  for (unsigned i = 0; i < LLVMCountStructElementTypes(structure); i++) {
    LLVMTypeRef type = LLVMStructGetTypeAtIndex(structure, i);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind && LLVMGetPointerAddressSpace(type))
      return true;
  }
  return false;
}

// A region takes its arguments as one struct, which the runtime copies for the workers.
static void hand_to_workers(struct sharing *sharing, LLVMValueRef call) {
  LLVMValueRef region = LLVMGetOperand(call, PARALLEL_FUNCTION);
  LLVMUseRef use = LLVMCountParams(region) > THREAD_PARAMETERS
                       ? LLVMGetFirstUse(LLVMGetParam(region, THREAD_PARAMETERS))
                       : NULL;
  LLVMValueRef field = use ? LLVMIsAGetElementPtrInst(LLVMGetUser(use)) : NULL;
  LLVMTypeRef type = field ? LLVMGetGEPSourceElementType(field) : NULL;
  if (use && (!type || LLVMGetTypeKind(type) != LLVMStructTypeKind || has_stack_pointer(type)))
    sharing->bytes = UINT64_MAX;
  if (!sharing->is_changing)
    return;
  LLVMModuleRef module = LLVMGetGlobalParent(region);
  LLVMValueRef size =
      LLVMConstInt(LLVMInt64TypeInContext(LLVMGetModuleContext(module)),
                   type ? LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type) : 0, false);
  LLVMSetOperand(call, PARALLEL_WRAPPER, LLVMConstIntToPtr(size, LLVMTypeOf(region)));
  change_callee(call, "__offramp_omp_parallel_on_workers");
}

// Whether a parallel region starts in this part of the kernel, or in a part that it calls. Then the
// workers may use any of its variables. A region in another procedure keeps to one thread.
static bool share_part(struct sharing *sharing, LLVMValueRef part) {
  bool has_region = false;
  for (LLVMValueRef at = NULL; (at = next_instruction(part, at));) {
    if (matches(callee_of(at), "__kmpc_parallel_60")) {
      has_region = true;
      hand_to_workers(sharing, at);
    } else if (LLVMIsACallInst(at) && !matches(callee_of(at), "__kmpc_omp_task*")) {
      for (int i = 0; i < LLVMGetNumOperands(at); i++) {
        LLVMValueRef inner = LLVMIsAFunction(LLVMGetOperand(at, (unsigned)i));
        if (inner && is_part_of(inner, sharing->kernel))
          has_region |= share_part(sharing, inner);
      }
    }
  }
  LLVMModuleRef module = LLVMGetGlobalParent(part);
  for (LLVMValueRef at = NULL; has_region && (at = next_instruction(part, at));) {
    // The first holds a part's arguments. The rest stand in for a thread's number, and are unused.
    if (!LLVMIsAAllocaInst(at) || matches(name_of(at), "structArg* gid.addr* tid.addr* zero.addr*"))
      continue;
    if (sharing->is_changing)
      move_to_local_memory(module, at);
    else if (__builtin_add_overflow(sharing->bytes, movable_size(module, at), &sharing->bytes))
      sharing->bytes = UINT64_MAX;
  }
  return has_region;
}

// Every thread stores the kernel's arguments in its variables as it starts. None may do so late.
static void wait_before_start(LLVMValueRef kernel) {
  LLVMValueRef start = NULL;
  while (!matches(callee_of(start = next_instruction(kernel, start)), "__kmpc_target_init")) {
  }
  call_before(start, "__offramp_omp_sync_block", NULL, NULL, 0);
}

static void make_generic(LLVMValueRef kernel, LLVMValueRef environment, unsigned lanes) {
  change_setting(environment, SETTING_MODE, MODE_GENERIC);
  change_setting(environment, SETTING_HAS_STATE_MACHINE, true);
  struct sharing sharing = {.kernel = kernel};
  if (!share_part(&sharing, kernel) || sharing.bytes > MOST_SHARED_BYTES)
    return;
  sharing.is_changing = true;
  share_part(&sharing, kernel);
  wait_before_start(kernel);
  add_main_warp(kernel, environment, lanes);
}

// PTX has no dots in names. This gives the lock of a critical region the name that clang would.
static void rename_locks(LLVMModuleRef module) {
  FOR_VARIABLES (variable, module) {
    if (!starts_with(name_of(variable), ".gomp_critical_"))
      continue;
    char *name = (char *)format("_%s", name_of(variable) + 1);
    for (char *dot = name; (dot = strchr(dot, '.'));)
      *dot = '$';
    set_name(variable, name);
  }
}

static void announce_critical_regions(LLVMModuleRef module) {
  LLVMValueRef call;
  FOR_FUNCTIONS (function, module)
    if (matches(name_of(function), "__kmpc_critical*"))
      FOR_USERS (call, function)
        call_before(call, "__offramp_omp_before_critical", NULL, NULL, 0);
}

void mend_fortran(LLVMModuleRef module, unsigned lanes) {
  rename_locks(module);
  announce_critical_regions(module);
  FOR_FUNCTIONS (function, module) {
    const char *name = name_of(function);
    LLVMValueRef environment = environment_of(function);
    if (environment && kernel_setting(environment, SETTING_MODE) & MODE_GENERIC)
      make_generic(function, environment, lanes);
    if (matches(name, "__kmpc_distribute_static_loop_*"))
      set_name(function, own_name_for(name));
    // flang does not mark what may hold a barrier, and the optimiser could then copy the call.
    if (!LLVMGetIntrinsicID(function))
      mark_convergent(function);
  }
}
