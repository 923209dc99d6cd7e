// Lets a kernel's lanes leave its own code, and take turns in the copy.
//
// Lanes that find a partner missing at a stop fill their frames, and go to the kernel's end. All
// the lanes that have not returned come together there, in __turns_take.
#include "frontend/frontend.h"
#include "host/prepare/prepare.h"
#include "warps/warps.h"

#include <string.h>

enum { AMD_GLOBAL_SPACE = 1 };

void inline_with_stops(LLVMValueRef function) {
  set_inlining(function, true);
  // Other lanes may write through such a pointer while one waits.
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    LLVMRemoveEnumAttributeAtIndex(function, i + 1, attribute_kind("noalias"));
}

bool link_turns(const struct compilation *compilation, const char *file,
                const struct words *flags) {
  struct words all = {0};
  words_extend(&all, flags);
  add_machine_options(compilation, &all);
  WORDS_ADD(&all, "-std=gnu23", "-O2", "-g0");
  return link_source(compilation, ir.module, resource(format("turns/%s", file)), &all);
}

bool inline_turns(void) {
  FOR_EACH (function, defined_functions())
    if (matches(name_of(function), "__cuda_* __turns_*") && !is_kernel(function))
      LLVMSetLinkage(function, LLVMInternalLinkage);
  return run_passes("always-inline,globaldce");
}

static LLVMValueRef add_constant(const struct compilation *compilation, LLVMValueRef value) {
  LLVMValueRef variable =
      LLVMAddGlobalInAddressSpace(ir.module, LLVMTypeOf(value), "",
                                  compilation->target.family == FAMILY_AMD ? AMD_GLOBAL_SPACE : 0);
  LLVMSetInitializer(variable, value);
  LLVMSetGlobalConstant(variable, true);
  LLVMSetLinkage(variable, LLVMPrivateLinkage);
  LLVMSetUnnamedAddress(variable, LLVMGlobalUnnamedAddr);
  return LLVMConstPointerCast(variable, ir.pointer);
}

static LLVMValueRef add_text(const struct compilation *compilation, const char *text) {
  return add_constant(compilation,
                      LLVMConstStringInContext2(ir.context, text, strlen(text), false));
}

// A struct turn_places for calls of one function, which fail the launch if they break the rule.
static LLVMValueRef add_places(const struct compilation *compilation, LLVMValueRef function,
                               const struct values *calls, const char *rule) {
  struct values places = {0};
  FOR_EACH (call, *calls) {
    LLVMValueRef members[] = {add_text(compilation, source_file_of(call)),
                              int64(LLVMGetDebugLocLine(call))};
    values_add(&places, LLVMConstStructInContext(ir.context, members, 2, false));
  }
  LLVMValueRef members[] = {
      add_text(compilation, format("on %s, %s", compilation->target.arch, rule)),
      add_text(compilation, readable_name(name_of(function))),
      LLVMConstArray2(
          LLVMStructTypeInContext(ir.context, (LLVMTypeRef[]){ir.pointer, ir.i64}, 2, false),
          places.at, places.count)};
  return add_constant(compilation, LLVMConstStructInContext(ir.context, members, 3, false));
}

void fail_at(const struct compilation *compilation, LLVMValueRef call) {
  struct values calls = {0};
  values_add(&calls, call);
  LLVMValueRef places = add_places(compilation, function_of(call), &calls,
                                   "no _sync call is in a function that has variable arguments or "
                                   "calls itself through a pointer");
  build_before(call);
  build_call(named_function("__turns_fail"), (LLVMValueRef[]){places, int32(0)});
  LLVMReplaceAllUsesWith(call, int32(0));
  LLVMInstructionEraseFromParent(call);
}

// The function of src/device/turns that tells whether lanes must leave at this stop.
static LLVMValueRef test_for(LLVMValueRef stop) {
  LLVMValueRef mask = operand_of_stop(stop, OPERAND_MASK);
  bool is_agreed = LLVMIsAConstant(mask) || calls_any(mask, AGREED_MASK);
  return named_function(is_call_to(stop, START_STOP) ? "__turns_has_odd_rows"
                        : !has_mask(stop)            ? "__turns_misses_any"
                        : is_agreed                  ? "__turns_misses_named"
                                                     : "__turns_misses_partners");
}

// Puts each stop in a block of its own. Returns their tests, of which a stop needs none if it just
// follows one with the same mask.
static struct map isolate_stops(const struct values *stops) {
  struct map tests = {0};
  LLVMValueRef last = NULL;
  FOR_EACH (stop, *stops) {
    if (calls_any(operand_of_stop(stop, OPERAND_MASK), MET_MASK))
      continue;
    if (!last || LLVMGetInstructionParent(last) != LLVMGetInstructionParent(stop) ||
        !has_mask(stop) ||
        operand_of_stop(last, OPERAND_MASK) != operand_of_stop(stop, OPERAND_MASK))
      map_put(&tests, stop, test_for(stop));
    last = stop;
  }
  FOR_EACH (stop, *stops) {
    LLVMBuildBr(ir.builder, split_before(stop));
    LLVMBuildBr(ir.builder, split_after(stop));
  }
  return tests;
}

// On the host, a call that may trap would keep the whole kernel out of vectors.
static bool may_trap(LLVMValueRef copy) {
  summarize_functions();
  FOR_EACH (function, reachable_functions(copy))
    FOR_EACH (instruction, instructions_of(function))
      if (LLVMIsAUnreachableInst(instruction) &&
          LLVMIsACallInst(LLVMGetPreviousInstruction(instruction)))
        return true;
  return false;
}

struct way_out {
  struct lane_frame frame;
  LLVMValueRef start; // of the frame
  LLVMValueRef lanes; // that the warp began with
  LLVMBasicBlockRef turns;
  bool is_on_host, tests_barriers;
};

// It stores each of its arguments at an offset from the last. In the host's vectors each store
// would be a scatter of a hundred instructions, so there it is not inlined.
static LLVMValueRef add_storing_function(const struct way_out *way, const struct values *arguments,
                                         const struct values *offsets) {
  LLVMTypeRef *types = (LLVMTypeRef *)allocate(arguments->count * sizeof *types);
  for (size_t i = 0; i < arguments->count; i++)
    types[i] = LLVMTypeOf(arguments->at[i]);
  LLVMValueRef function = add_function_like(
      function_of(way->start), way->tests_barriers ? WHOLE_WARPS_PREFIX : "offramp.start",
      LLVMFunctionType(ir.none, types, arguments->count, false));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  add_attribute(function, way->is_on_host ? "noinline" : "alwaysinline", 0);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(ir.context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(ir.context, function, ""));
  for (unsigned i = 0; i < offsets->count; i++)
    LLVMBuildStore(
        builder, LLVMGetParam(function, i),
        LLVMBuildGEP2(builder, ir.i8, LLVMGetLastParam(function), &offsets->at[i], 1, ""));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  return function;
}

static void leave_if_apart(const struct way_out *way, LLVMValueRef stop, size_t number,
                           LLVMValueRef test) {
  LLVMBasicBlockRef rest = split_before(stop);
  LLVMBasicBlockRef leave = LLVMInsertBasicBlockInContext(ir.context, way->turns, "apart");
  LLVMValueRef are_apart =
      build_call(test, (LLVMValueRef[]){way->lanes, operand_of_stop(stop, OPERAND_MASK)});
  LLVMBuildCondBr(ir.builder, are_apart, leave, rest);
  build_in(leave);
  struct values values = turn_at(stop, number), offsets = {0};
  for (size_t i = 0; i < values.count; i++)
    values_add(&offsets, int64(i * sizeof(uint32_t)));
  fill_frame(&way->frame, way->start, stop, &values, &offsets);
  values_add(&values, way->start);
  build_call(add_storing_function(way, &values, &offsets), values.at);
  LLVMBuildBr(ir.builder, way->turns);
}

static LLVMValueRef add_start_stop(LLVMValueRef kernel) {
  LLVMValueRef first = next_instruction(kernel, NULL);
  for (LLVMValueRef at = first; at; at = LLVMGetNextInstruction(at))
    first = LLVMIsAAllocaInst(at) ? LLVMGetNextInstruction(at) : first;
  build_before(first);
  return build_call(named_function(START_STOP), (LLVMValueRef[]){int32(0), int32(0), int32(0)});
}

// The code of lanes that return could be put after the turns of those that wait for them.
// So both come to one lane operation first. Returns the block for the lanes that take turns.
static LLVMBasicBlockRef join_returns(LLVMValueRef kernel, LLVMBasicBlockRef turns) {
  LLVMBasicBlockRef start = LLVMAppendBasicBlockInContext(ir.context, kernel, "waiting");
  LLVMBasicBlockRef join = LLVMAppendBasicBlockInContext(ir.context, kernel, "join");
  LLVMBasicBlockRef end = LLVMAppendBasicBlockInContext(ir.context, kernel, "end");
  build_in(start);
  LLVMBuildBr(ir.builder, join);
  build_in(join);
  LLVMValueRef waits = LLVMBuildPhi(ir.builder, ir.i32, "");
  LLVMAddIncoming(waits, (LLVMValueRef[]){int32(1)}, &start, 1);
  LLVMBuildCondBr(ir.builder, build_call(named_function("__turns_join"), &waits), turns, end);
  FOR_EACH (at, instructions_of(kernel)) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(at);
    if (!LLVMIsAReturnInst(at) || block == turns)
      continue;
    LLVMAddIncoming(waits, (LLVMValueRef[]){int32(0)}, &block, 1);
    build_before(at);
    LLVMBuildBr(ir.builder, join);
    LLVMInstructionEraseFromParent(at);
  }
  build_in(end);
  LLVMBuildRetVoid(ir.builder);
  return start;
}

bool add_turns(const struct compilation *compilation, LLVMValueRef kernel, bool rows_decide) {
  struct values stops = {0};
  if (rows_decide)
    values_add(&stops, add_start_stop(kernel));
  FOR_EACH (at, instructions_of(kernel))
    if (calls_any(at, "llvm.lifetime.*")) // the copy is entered in the middle of these
      LLVMInstructionEraseFromParent(at);
    else if (calls_any(at, SYNC_CALLS " " BARRIERS " " PAUSE_STOP " " GATHER_STOP))
      values_add(&stops, at);
    else if (LLVMIsAAllocaInst(at) && !is_static_alloca(at))
      return report_error("%s:%u: alloca() beside _sync calls that lanes may come to apart cannot "
                          "be compiled for %s",
                          source_file_of(at), LLVMGetDebugLocLine(at), compilation->target.arch);
  if (!stops.count)
    return true;
  struct map tests = isolate_stops(&stops);
  if (!move_values_to_variables(kernel))
    return false;
  struct way_out way = {.frame = empty_frame(&stops),
                        .tests_barriers = !rows_decide,
                        .is_on_host = compilation->target.family == FAMILY_HOST};
  LLVMValueRef copy = build_copy(kernel, &way.frame);
  if (!way.is_on_host || !may_trap(copy))
    add_attribute(copy, "noinline", 0);

  build_before(next_instruction(kernel, NULL));
  way.start = LLVMBuildAlloca(ir.builder, LLVMArrayType2(ir.i8, way.frame.size), "frame");
  LLVMSetAlignment(way.start, way.frame.alignment);
  way.lanes = build_call(named_function("__turns_running_lanes"), NULL);
  way.turns = LLVMAppendBasicBlockInContext(ir.context, kernel, "turns");
  build_before(stops.at[0]);
  build_in(way.turns);
  build_call(named_function("__turns_take"),
             (LLVMValueRef[]){
                 LLVMBuildPointerCast(ir.builder, way.start, ir.pointer, ""), copy,
                 add_places(compilation, kernel, &stops,
                            "lanes that wait for each other make _sync calls of one kind, with one "
                            "mask")});
  LLVMBuildRetVoid(ir.builder);
  if (!rows_decide)
    way.turns = join_returns(kernel, way.turns);
  for (size_t i = 0; i < (rows_decide ? 1 : stops.count); i++)
    if (map_get(&tests, stops.at[i]))
      leave_if_apart(&way, stops.at[i], i, map_get(&tests, stops.at[i]));
  return true;
}
