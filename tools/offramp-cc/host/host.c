// clang compiles the kernels for the CPU as they are, one item at a time. The steps of pipeline.c
// wrap them in loops over a group's items and vectorise them, and clang then optimises and links
// the result.
#include "host/host.h"
#include "frontend/frontend.h"
#include "host/optimize.h"
#include "host/pipeline.h"
#include "host/prepare/prepare.h"
#include "warps/warps.h"

#include <string.h>

// As with any C compiler, -g alone is for stepping through the code.
static const char *optimization_flag(const struct compilation *compilation) {
  if (compilation->check) // its time goes to the runtime's checks
    return "-O1";
  if (compilation->debug_info && !words_match(&compilation->options, "-O*"))
    return "-O0";
  return compilation->optimization == '2' ? "-O3" : format("-O%c", compilation->optimization);
}

// clang drops the calling convention of a kernel that has the name of a built-in function, such as
// `round` or `index`, and leaves only its visibility. Returns the flags that prevent that.
static struct words flags_for_shadowed_kernels(LLVMModuleRef module) {
  struct words flags = {0};
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function) && LLVMGetVisibility(function) == LLVMProtectedVisibility &&
        !is_kernel(function))
      words_append(&flags, format("-fno-builtin-%s", name_of(function)));
  return flags;
}

// Whether the module has source lines only for the sake of --explain.
static bool has_lines_to_explain(const struct compilation *compilation) {
  return compilation->explains && !compilation->debug_info && !compilation->check;
}

// Opens the module of the kernels as they run one item at a time.
static bool open_items(const struct compilation *compilation, LLVMContextRef context) {
  struct words flags = host_clang_flags(compilation);
  // clang warns that it ignores device_kernel, and yet honours it.
  WORDS_ADD(&flags, optimization_flag(compilation), "-Wno-ignored-attributes",
            "-Wno-incompatible-library-redeclaration", "-isystem", resource("host/include"));
  // Marks of lifetimes would send every `return` through the same blocks; see check/returns.c.
  if (compilation->check)
    WORDS_ADD(&flags, "-gline-tables-only", "-Xclang", "-disable-lifetime-markers");
  if (has_lines_to_explain(compilation))
    words_append(&flags, "-gline-tables-only");
  read_without_verifying();
  LLVMModuleRef module = compile_sources(compilation, context, &flags);
  struct words more =
      module && !is_plain_ir(module) ? flags_for_shadowed_kernels(module) : (struct words){0};
  if (more.count) {
    LLVMDisposeModule(module);
    words_extend(&flags, &more);
    words_append(&flags, "-w"); // the warnings have been given
    module = compile_sources(compilation, context, &flags);
  }
  if (!module || !let_lanes_wait(compilation, module, &flags))
    return false;
  ir_open(module);
  return true;
}

static bool has_address_sanitizer(const struct compilation *compilation) {
  return compilation->sanitizers && strstr(compilation->sanitizers, "address");
}

// Of the user's options, those that act after the front end.
static void add_backend_options(struct words *command, const struct words *options) {
  static const char *const prefixes[] = {
      "-R",  "-fsanitize",     "-fno-sanitize",     "-fno-slp-",
      "-gz", "-fno-vectorize", "-fno-unroll-loops", "-Wno-pass-failed"};
  for (size_t i = 0; i < options->count; i++) {
    if (strcmp(options->at[i], "-mllvm") == 0 && i + 1 < options->count) {
      words_add(command, &options->at[i++], 2);
      continue;
    }
    for (size_t j = 0; j < COUNT_OF(prefixes); j++)
      if (starts_with(options->at[i], prefixes[j]))
        words_append(command, options->at[i]);
  }
}

static bool has_vectors(void) {
  FOR_EACH (function, defined_functions())
    if (*text_attribute(function, ALL_VECTORS))
      return true;
  return false;
}

static bool link_image(const struct compilation *compilation, const char *output_path) {
  const char *bitcode = scratch_file("groups.bc");
  if (has_lines_to_explain(compilation))
    LLVMStripModuleDebugInfo(ir.module);
  struct words command = {0};
  WORDS_ADD(&command, llvm_tool("clang++"), optimization_flag(compilation), "-fPIC", "-shared",
            format("--ld-path=%s", llvm_tool("ld.lld")), "-Wno-unused-command-line-argument");
  // To save registers, the scheduler would put interleaved chains one after the other again.
  WORDS_ADD(&command, "-mllvm", "-misched-regpressure=false");
  // Its time is quadratic in a block's accesses, up to this many. With LLVM's 1,000, kernels with
  // 64 lanes of SSE take 1.6 times as long to compile.
  WORDS_ADD(&command, "-mllvm", "-dag-maps-huge-region=128");
  if (!is_plain_ir(ir.module))
    WORDS_ADD(&command, "-mllvm", NO_RUNTIME_UNROLLING);
  // An index would list the entries alone, and gdb would then look no further.
  WORDS_ADD(&command, "-mllvm", "-accel-tables=Disable");
  // A loop that became a memset would have no source line in a report.
  if (compilation->sanitizers)
    WORDS_ADD(&command, "-mllvm", "-disable-loop-idiom-all");
  struct words own = {0};
  add_backend_options(&own, &compilation->options);
  words_extend(&command, &own);
  // Only clang's optimiser heeds those options.
  if (has_vectors() && !own.count && strcmp(optimization_flag(compilation), "-O3") == 0) {
    if (!optimize_module())
      return false;
    WORDS_ADD(&command, "-Xclang", "-disable-llvm-passes");
  }
  WORDS_ADD(&command, bitcode, "-o", output_path, "-Wl,-Bsymbolic,--build-id,--as-needed");
  // A sanitizer's functions, and OpenMP's, come from the program that loads the image.
  if (!compilation->sanitizers && !is_plain_ir(ir.module))
    words_append(&command, "-Wl,-z,defs");
  words_extend(&command, &compilation->link_options);
  WORDS_ADD(&command, "-lm", "-latomic");
  // These two have not been through the step "simplify".
  bool is_raw = (compilation->check || is_plain_ir(ir.module)) &&
                strcmp(optimization_flag(compilation), "-O0") != 0;
  return (is_raw ? write_for_optimizer : write_bitcode)(ir.module, bitcode) &&
         run_tool(compilation, &command);
}

static struct program program_for(const struct compilation *compilation) {
  bool is_optimized = strcmp(optimization_flag(compilation), "-O0") != 0;
  // A sanitizer should see each item's own accesses.
  return (struct program){.compilation = compilation,
                          .is_optimized = is_optimized,
                          .is_vectorized = is_optimized && !compilation->sanitizers &&
                                           !compilation->check &&
                                           !words_match(&compilation->options, "-fno-vectorize"),
                          .checks_addresses = has_address_sanitizer(compilation),
                          .has_fast_math = compilation->fast_math};
}

bool add_host_image(const struct compilation *compilation, struct kernel_file *file) {
  const char *image = scratch_file("host.so");
  LLVMContextRef context = create_context();
  bool is_done = false;
  if (open_items(compilation, context)) {
    struct program program = program_for(compilation);
    is_done = (is_plain_ir(ir.module) || run_steps(&program)) && link_image(compilation, image);
    ir_close();
  }
  LLVMContextDispose(context);
  return is_done && kernel_file_add(file, IMAGE_OBJECT, "x86_64-unknown-linux-gnu",
                                    compilation->target.arch, image);
}

bool run_host_step(const struct compilation *compilation) {
  LLVMContextRef context = create_context();
  LLVMModuleRef module = read_ir(context, compilation->sources.at[0], NULL);
  bool is_done = false;
  if (module) {
    ir_open(module);
    struct program program = program_for(compilation);
    is_done = run_step_alone(&program, compilation->run_step);
    ir_close();
  }
  LLVMContextDispose(context);
  return is_done;
}
