// The variables of a GPU's kernel outside `parallel`. In a kernel that clang writes as SPMD, every
// thread runs that code, and so has a copy of its own of each variable that the team should share.
// That is quick, and right unless threads tell one another something through the variable.
#include "formats/openmp_device.h"
#include "openmp/openmp.h"

#include <llvm-c/Target.h>
#include <string.h>

// A larger variable is shared on the heap, so that a few of them cannot fill local memory.
enum { LARGEST_LOCAL_COPY = 2048 };

static bool has_parameter(LLVMValueRef function, const char *pattern) {
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    if (matches(name_of(LLVMGetParam(function, i)), pattern))
      return true;
  return false;
}

// What a variable's accesses add up to.
struct usage {
  LLVMValueRef region, handover;
  bool is_read, is_written, escapes; // by the program's code in the region
  bool is_written_by_clause;
  bool is_atomic, is_reduced_across_teams;
  bool teams_write, teams_write_atomically, teams_read;
};

static struct usage usage_of(LLVMValueRef variable) {
  struct usage usage = {0};
  struct accesses accesses = find_accesses(variable, function_of(variable));
  FOR_ACCESSES (access, accesses) {
    bool writes = access->kind == ACCESS_WRITE, is_own = !access->is_of_clause;
    usage.is_reduced_across_teams |= access->kind == ACCESS_REDUCTION && !access->region;
    if (access->is_in_teams && is_own) {
      usage.teams_write |= writes;
      usage.teams_write_atomically |= writes && is_atomic(access->at);
      usage.teams_read |= yields_value(access);
    }
    if (!access->region)
      continue;
    usage.region = access->region;
    usage.handover = access->handover;
    usage.is_read |= is_own && access->kind == ACCESS_READ;
    usage.is_written |= is_own && writes;
    usage.escapes |= is_own && access->kind == ACCESS_ESCAPE;
    usage.is_written_by_clause |= !is_own && writes;
    usage.is_atomic |= is_own && is_atomic(access->at);
  }
  return usage;
}

// A reduction or lastprivate of a combined loop works with a copy for each thread; see loops.c.
static bool must_be_shared(const struct usage *usage) {
  LLVMValueRef region = LLVMGetOperand(usage->region, PARALLEL_FUNCTION);
  bool is_changed = usage->is_written || usage->escapes;
  if (is_changed && (usage->is_atomic || usage->is_reduced_across_teams))
    return true;
  if (!is_changed &&
      !(usage->is_written_by_clause && usage->is_read && !has_parameter(region, ".previous.lb.")))
    return false;
  return may_synchronise(region, usage->escapes);
}

static LLVMValueRef size_of(LLVMValueRef variable) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(variable));
  if (LLVMIsACallInst(variable))
    return LLVMGetOperand(variable, 0);
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  return LLVMConstInt(LLVMInt64TypeInContext(LLVMGetModuleContext(module)),
                      LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type), false);
}

// The region gets a copy of thread 0's variable, and that thread takes the value back.
static void share(LLVMValueRef variable, const struct usage *usage) {
  enum { ALIGNMENT = 64 }; // as much as any type of a GPU needs
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(variable));
  LLVMValueRef own = LLVMGetOperand(usage->handover, 0), size = size_of(variable);
  LLVMTypeRef pointer = LLVMTypeOf(own);
  LLVMValueRef place = LLVMConstNull(pointer);
  uint64_t bytes = LLVMConstIntGetZExtValue(size);
  if (bytes <= LARGEST_LOCAL_COPY)
    place = LLVMConstAddrSpaceCast(add_local_variable(module, bytes, ALIGNMENT), pointer);
  LLVMValueRef copy = call_before(usage->handover, "__offramp_omp_share_variable", pointer,
                                  (LLVMValueRef[]){own, place, size}, 3);
  LLVMSetOperand(usage->handover, 0, copy);
  call_before(LLVMGetNextInstruction(usage->region), "__offramp_omp_unshare_variable", NULL,
              (LLVMValueRef[]){own, copy, size}, 3);
}

// clang 23 deals the iterations of a combined loop that reduces in one step, and then never sets
// the flag by which a team writes out its lastprivate variables.
static bool mend_lastprivate(LLVMValueRef function) {
  LLVMValueRef flag = NULL, region = NULL;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (matches(callee_of(at), "__kmpc_*_init_[48]*"))
      return false;
    if (matches(callee_of(at), "__kmpc_parallel_60"))
      region = at;
    if (LLVMIsALoadInst(at) && matches(name_of(variable_at(LLVMGetOperand(at, 0))), ".omp.is_last"))
      flag = LLVMGetOperand(at, 0);
  }
  if (flag && region)
    call_before(region, "__offramp_omp_find_last_thread", NULL, &flag, 1);
  return flag && region;
}

static bool refuse_copies(LLVMValueRef variable) {
  const char *name = name_of(variable);
  return report_error(
      "%s: the region's teams share '%.*s', but it is not mapped, so on a GPU each would have a "
      "copy of its own; name it in a 'map' clause",
      place_of(function_of(variable)), (int)strcspn(name, "."), name);
}

// `function` is the kernel or one that it calls outside `parallel`: that of `teams`, and with -g
// one more for each of the two.
static void mend_part(struct mending *mending, LLVMValueRef function, LLVMValueRef environment) {
  bool is_spmd = kernel_setting(environment, SETTING_MODE) == MODE_SPMD;
  bool has_teams = kernel_setting(environment, SETTING_MAX_TEAMS) != 1 &&
                   !matches(name_of(function), "*_omp_outlined*");
  mending->is_changed |= is_spmd && mend_lastprivate(function);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (starts_with(callee_of(at), "__omp_offloading_"))
      mend_part(mending, LLVMGetCalledValue(at), environment);
    if (!LLVMIsAAllocaInst(at) && !matches(callee_of(at), "__kmpc_alloc_shared"))
      continue;
    struct usage usage = usage_of(at);
    if (has_teams && usage.teams_read &&
        (usage.teams_write_atomically || (usage.teams_write && has_flush(function)))) {
      mending->is_right = refuse_copies(at);
    } else if (is_spmd && usage.region && LLVMIsAConstantInt(LLVMGetOperand(at, 0)) &&
               must_be_shared(&usage)) {
      share(at, &usage);
      mending->is_changed = true;
    }
  }
}

void mend_team_variables(struct mending *mending, LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module) {
    LLVMValueRef environment = environment_of(function);
    if (environment)
      mend_part(mending, function, environment);
  }
}
