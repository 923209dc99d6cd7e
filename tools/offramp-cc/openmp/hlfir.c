// Takes a Fortran source through HLFIR, if that needs mending.
#include "openmp/hlfir.h"

#include "formats/openmp_initial_device.h"

// These calls stand before a loop, until `pass_on_chunks` has given it their argument.
#define TEAM_CHUNK "__offramp_team_chunk"
#define THREAD_CHUNK "__offramp_thread_chunk"
#define LOOP_FUNCTIONS "__kmpc_*_static_loop_*"

//===-- Characters --------------------------------------------------------------------------===//

// Only the source still has a region's `defaultmap`. `entry` is one of its map.info operations.
static const char *default_map_type(const struct program *program, const struct operation *entry) {
  const struct operation *at = entry, *end = program->at + program->count;
  while (at != end && !is_operation(at, "omp.target "))
    at++;
  const char *directive = at != end ? directive_of(program, at) : "";
  const char *const types[][2] = {
      {"to", "to"}, {"firstprivate", "to"}, {"from", "from"}, {"alloc", "storage"}};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (matches(directive, format("*defaultmap(%1$s)* *defaultmap(%1$s:aggregate)* "
                                  "*defaultmap(%1$s:all)*",
                                  types[i][0])))
      return types[i][1];
  return "tofrom";
}

// To OpenMP a character variable is an aggregate, and is mapped `tofrom` by default. flang takes it
// for a scalar, and makes it firstprivate: by value, or if it is long by `to`.
static void map_characters(struct program *program) {
  for (struct operation *at = program->at; at != program->at + program->count; at++) {
    const char *begin = strstr(at->text, " map_clauses(implicit");
    const char *end = begin ? strstr(begin, " -> !fir.ref<!fir.char<") : NULL;
    if (end && matches(trimmed(begin, end), "*(implicit)?capture(ByCopy) *,?to)?capture(*)"))
      at->text = format("%.*s map_clauses(implicit, %s) capture(ByRef)%s", (int)(begin - at->text),
                        at->text, default_map_type(program, at), end);
  }
}

//===-- Devices -----------------------------------------------------------------------------===//

static void name_initial_device(struct program *program) {
  for (struct operation *at = program->at; at != program->at + program->count; at++) {
    const char *clause = is_operation(at, "omp.target") ? strstr(at->text, " device(%") : NULL;
    if (!clause)
      continue;
    const char *device = field(clause, "(", ")"),
               *value = format("%%offramp%zu", program->values++);
    at->before = format("%1$s%2$s_given = fir.convert %3$s : (%4$s) -> i64\n"
                        "%2$s_initial = arith.constant -1 : i64\n"
                        "%2$s_named = arith.constant %5$ld : i64\n"
                        "%2$s_is = arith.cmpi eq, %2$s_given, %2$s_initial : i64\n"
                        "%2$s = arith.select %2$s_is, %2$s_named, %2$s_given : i64\n",
                        at->before, value, trimmed(device, strchr(device, ' ')),
                        strrchr(device, ' ') + 1, NAMED_INITIAL_DEVICE);
    at->text = format("%.*s device(%s : i64%s", (int)(clause - at->text), at->text, value,
                      strchr(clause, ')'));
  }
}

//===-- Chunks ------------------------------------------------------------------------------===//

// `chunk` is as "%4 : i32".
static void mark_chunk(struct program *program, struct operation *loop, const char *marker,
                       const char *chunk) {
  size_t number = program->values++;
  loop->before = format("%s%%offramp%zu = fir.convert %.*s : (%s) -> i64\n"
                        "fir.call @%s(%%offramp%zu) : (i64) -> ()\n",
                        loop->before, number, (int)strcspn(chunk, " "), chunk,
                        strrchr(chunk, ' ') + 1, marker, number);
}

// flang gives a device's loops a chunk of 0, whatever their clauses say.
static void mark_chunks(struct program *program) {
  struct operation *first_function = NULL;
  size_t values = program->values;
  for (struct operation *at = program->at; at != program->at + program->count; at++) {
    const char *chunk;
    if (!first_function && starts_with(at->text, "  func.func "))
      first_function = at;
    if (is_operation(at, "omp.distribute ") &&
        (chunk = field(at->text, "dist_schedule_chunk_size(", ")")))
      mark_chunk(program, at, TEAM_CHUNK, chunk);
    // Nothing may stand between the operations of a combined loop.
    if (is_operation(at, "omp.wsloop ") && (chunk = field(at->text, "schedule(static = ", ",)")))
      mark_chunk(program, at - !!strstr(at[-1].text, " omp.distribute "), THREAD_CHUNK, chunk);
  }
  if (program->values > values && first_function)
    first_function->before = "func.func private @" TEAM_CHUNK "(i64)\n"
                             "func.func private @" THREAD_CHUNK "(i64)\n";
}

static LLVMValueRef search_from(void **seen, LLVMValueRef at, const char *names) {
  if (!is_first_visit(seen, at))
    return NULL;
  while (!matches(callee_of(at), names) && !LLVMIsATerminatorInst(at))
    at = LLVMGetNextInstruction(at);
  if (!LLVMIsATerminatorInst(at))
    return at;
  LLVMValueRef found = NULL;
  for (unsigned i = 0; !found && i < LLVMGetNumSuccessors(at); i++)
    found = search_from(seen, LLVMGetFirstInstruction(LLVMGetSuccessor(at, i)), names);
  return found;
}

// The next call of such a function. Only the making of private copies lies before a marker's loop.
static LLVMValueRef call_after(LLVMValueRef marker, const char *names) {
  void *seen = NULL;
  LLVMValueRef found = search_from(&seen, marker, names);
  forget_visits(seen);
  return found;
}

// flang makes a function of each `distribute`, which a chunk's value could not reach.
static void inline_distributes(LLVMModuleRef module, LLVMValueRef marker) {
  for (LLVMUseRef use = LLVMGetFirstUse(marker); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = call_after(LLVMGetUser(use), LOOP_FUNCTIONS " *..omp_par*");
    if (call && !matches(callee_of(call), LOOP_FUNCTIONS))
      LLVMAddCallSiteAttribute(
          call, LLVMAttributeFunctionIndex,
          LLVMCreateEnumAttribute(LLVMGetModuleContext(module), attribute_kind("alwaysinline"), 0));
  }
  run_own_passes(module, "always-inline");
}

void pass_on_chunks(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  const char *const markers[] = {THREAD_CHUNK, TEAM_CHUNK};
  for (unsigned i = 0; i < COUNT_OF(markers); i++) {
    LLVMValueRef marker = LLVMGetNamedFunction(module, markers[i]);
    if (marker)
      inline_distributes(module, marker);
    for (LLVMUseRef use; marker && (use = LLVMGetFirstUse(marker));) {
      LLVMValueRef call = LLVMGetUser(use), loop = call_after(call, LOOP_FUNCTIONS);
      if (loop) {
        // The arguments end with the team's chunk, the thread's and a flag, as far as it has them.
        bool is_combined = matches(callee_of(loop), "*_distribute_for_*");
        unsigned index = LLVMGetNumArgOperands(loop) - 2 - (is_combined ? i : 0);
        LLVMPositionBuilderBefore(builder, loop);
        LLVMSetOperand(loop, index,
                       LLVMBuildIntCast2(builder, LLVMGetOperand(call, 0),
                                         LLVMTypeOf(LLVMGetOperand(loop, index)), true, ""));
      }
      LLVMInstructionEraseFromParent(call);
    }
  }
  LLVMDisposeBuilder(builder);
}

//===-- The text ----------------------------------------------------------------------------===//

static struct program read_program(const char *text) {
  struct program program = {0};
  char *rest = (char *)format("%s", text);
  for (const char *line; (line = strsep(&rest, "\n")) && rest;) {
    program.at = make_room(program.at, program.count, &program.capacity, sizeof *program.at);
    program.at[program.count++] = (struct operation){line, "", "", ""};
  }
  return program;
}

static const char *text_of(const struct program *program) {
  struct text text;
  FILE *out = text_open(&text);
  for (size_t i = 0; i < program->count; i++)
    fprintf(out, "%s%s\n", program->at[i].before, program->at[i].text);
  return text_close(&text);
}

bool mend_hlfir(struct tool_run *run, bool *out_is_changed) {
  struct words *command = &run->command, lower = {0};
  const char *path = scratch_file("program.mlir");
  for (size_t i = 0; i < command->count; i++) {
    bool is_action = matches(command->at[i], "-S -emit-llvm-bc -emit-obj");
    words_append(&lower, i == run->output ? path : is_action ? "-emit-hlfir" : command->at[i]);
  }
  WORDS_ADD(&lower, "-mmlir", "--mlir-print-debuginfo");
  const char *messages; // the host's compile has given the warnings
  if (!try_tool(&run->compilation, &lower, &messages)) {
    fputs(messages, stderr);
    return false;
  }
  const char *original = read_file(path, NULL);
  if (!original)
    return false;
  struct program program = read_program(original);
  program.is_for_device = words_match(command, "-fopenmp-is-target-device");
  map_characters(&program);
  keep_last_counters(&program);
  if (program.is_for_device)
    mark_chunks(&program);
  else if (mend_sections(&program))
    name_initial_device(&program);
  else
    return false;
  const char *mended = text_of(&program);
  *out_is_changed = strcmp(mended, original) != 0;
  if (!*out_is_changed)
    return true;
  command->at[command->count - 2] = "mlir";
  command->at[command->count - 1] = path;
  return write_text(path, mended);
}
