#include "options.h"

#include "frontend/frontend.h"
#include "host/pipeline.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };
enum { GPUS = FAMILY_NVIDIA | FAMILY_AMD, ALL = FAMILY_HOST | GPUS };

static const char help[] =
    "Usage: offramp-cc --arch=LIST [OPTION...] SOURCE... -o FILE\n"
    "\n"
    "Compiles C and C++ kernels, written against <gpuintrin.h>, the device code of CUDA\n"
    "(.cu), or LLVM IR (.ll, .bc), into one file that olCreateProgram loads on each of the\n"
    "listed devices. The SOURCE - is standard input.\n"
    "\n"
    "  --arch=LIST            host (this machine), x86-64, x86-64-v2 to -v4, sm_*, gfx*,\n"
    "                         and native for every device that is present\n"
    "  -o FILE                the file to write, or - for standard output\n"
    "  -x LANGUAGE            that of standard input: c (the default), c++, cuda or ir\n"
    "  --emit-header=FILE     also write a typed launch function for each kernel, for C and C++\n"
    "  --check                on the CPU, find races, bad accesses and missed barriers\n"
    "  --lanes=32|64          the lanes of a warp on the CPU; 64 tests code meant for AMD\n"
    "  --explain              say what stays scalar or becomes a gather on the CPU, and why\n"
    "  --math-library=NAME    for GPUs: libclc, vendor (libdevice or OCML), or auto, which is\n"
    "                         the vendor's where it is installed\n"
    "  --cuda-path=DIR        the CUDA toolkit, for ptxas and libdevice\n"
    "  --no-cuda-toolkit      store only PTX, and use no toolkit even if there is one\n"
    "  --rocm-device-lib-path=DIR, --libclc-path=DIR\n"
    "                         the folders of ocml.bc and of libclc\n"
    "  -Xarch_NAME OPTION     an option only for one architecture of the list, for every CPU\n"
    "                         (-Xarch_host) or for every GPU (-Xarch_device)\n"
    "  -MD, -MF FILE          write the headers that were read as a rule for make\n"
    "  --list-inputs=FILE     write the paths of the tools and libraries that were looked for\n"
    "  -v                     print each command that is run\n"
    "  --help, --version\n"
    "\n"
    "For work on the compiler for CPUs, whose steps an unknown STEP lists:\n"
    "  --print-after=STEP     print the IR, or what was found, on standard error; STEP may be a\n"
    "                         shell pattern, and the option may be repeated\n"
    "  --verify-each          run LLVM's verifier after every step\n"
    "  --run-step=STEP        run one step on a file of LLVM IR, and print the result\n"
    "\n"
    "Other options, such as -I, -D, -O, -g and -m..., reach clang for the targets that they\n"
    "apply to. The default is -O2 for CPUs and -O3 for GPUs. The exit code is 1 if compiling\n"
    "fails, and 2 for a mistake in the command.\n"
    "\n"
    "Example:\n"
    "  offramp-cc --arch=host,sm_90,gfx90a kernels.c -o kernels.bin\n";

static const char takes_value[] = "-o -x --arch -D -U -I -L -l -MF -MT -MQ -include -imacros "
                                  "-isystem -iquote -idirafter -isysroot "
                                  "--sysroot -mllvm -Xclang -Xlinker -Xpreprocessor --param";
static const char needs_equals[] =
    "--math-library --cuda-path --libclc-path --rocm-device-lib-path --print-after --run-step "
    "--lanes --emit-header --list-inputs";
static const char links[] = "-l* -L* -Wl,* -Xlinker";
// These would change what clang makes, which is offramp-cc's to decide.
static const char refused[] = "-c -S -E -M -MM -x* -emit-llvm -fsyntax-only -shared -flto* "
                              "-target --target=* -march=* -mcpu=* --offload-arch=*";

// The first match decides; an option that matches nothing is for every target.
static const struct {
  const char *patterns;
  unsigned families;
} option_families[] = {
    {"-mllvm", ALL},
    {"-mcode-object-version=* -m*wavefrontsize* -m*cumode -m*unsafe-fp-atomics -m*tgsplit "
     "-m*xnack -m*sramecc -m*amdgpu-*",
     FAMILY_AMD},
    {"--cuda-feature=* -f*cuda-*", FAMILY_NVIDIA},
    {"-m* -f*sanitize* -fveclib=* -f*stack-protector* -f*stack-clash-protection -fcf-protection* "
     "-f*omit-frame-pointer -f*profile* -f*coverage* --coverage -pthread",
     FAMILY_HOST},
    {links, FAMILY_HOST},
};

static const struct {
  const char *patterns;
  enum family family;
} arch_families[] = {
    {"host x86-64 x86-64-v[234]", FAMILY_HOST},
    {"sm_[0-9][0-9]*", FAMILY_NVIDIA},
    {"gfx[0-9]*", FAMILY_AMD},
};

#define USAGE_ERROR(...) (report_error(__VA_ARGS__), exit(EXIT_USAGE))

// What follows `prefix` in `word`, or NULL.
__attribute__((nonnull)) static const char *after(const char *word, const char *prefix) {
  return starts_with(word, prefix) ? word + strlen(prefix) : NULL;
}

static enum family family_of_arch(const char *arch) {
  for (size_t i = 0; i < COUNT_OF(arch_families); i++)
    if (matches(arch, arch_families[i].patterns))
      return arch_families[i].family;
  USAGE_ERROR("unknown architecture '%s'; use native, host, x86-64, x86-64-v2 to -v4, sm_* or gfx*",
              arch);
}

// The runtime finds the devices. It is built with this compiler, so it is asked through a program.
static void add_native_archs(const struct compilation *common, struct words *archs) {
  struct words command = {0};
  WORDS_ADD(&command, own_tool("offramp-info"), "--archs");
  char *rest = (char *)ask_tool(common, &command);
  if (!rest)
    exit(EXIT_FAILURE);
  for (const char *arch; (arch = strsep(&rest, "\n"));)
    if (*arch)
      words_append(archs, starts_with(arch, "x86-64") ? "host" : arch);
}

static void add_targets(struct command_line *line, const struct words *lists) {
  struct words archs = {0};
  for (size_t i = 0; i < lists->count; i++) {
    char *rest = (char *)format("%s", lists->at[i]);
    for (const char *arch; (arch = strsep(&rest, ","));)
      if (matches(arch, "native"))
        add_native_archs(&line->common, &archs);
      else
        words_append(&archs, arch);
  }
  line->targets = allocate((archs.count + 1) * sizeof *line->targets);
  for (size_t i = 0; i < archs.count; i++) {
    size_t at = 0;
    while (at < line->target_count && strcmp(line->targets[at].arch, archs.at[i]) != 0)
      at++;
    line->targets[at] = (struct target){archs.at[i], family_of_arch(archs.at[i])};
    line->target_count += at == line->target_count;
  }
}

// Adds a clang option. `scope` is the NAME of the -Xarch_NAME before it, or NULL.
static void add_option(struct command_line *line, const char *word, const char *value,
                       const char *scope) {
  if (matches(word, refused))
    USAGE_ERROR("'%s' cannot be used: offramp-cc makes a whole kernel file, for the targets in "
                "--arch",
                word);
  struct option *option = &line->options[line->option_count++];
  words_append(&option->words, word);
  if (value)
    words_append(&option->words, value);
  option->links = matches(word, links);
  option->families = ALL;
  for (size_t i = 0; i < COUNT_OF(option_families); i++)
    if (matches(word, option_families[i].patterns)) {
      option->families = option_families[i].families;
      break;
    }
  if (!scope)
    return;
  if (matches(scope, "host device")) {
    option->families &= strcmp(scope, "host") == 0 ? FAMILY_HOST : GPUS;
  } else {
    option->families = family_of_arch(scope);
    option->arch = scope;
  }
}

static enum math_library parse_math_library(const char *name) {
  static const char *const names[] = {
      [MATH_ANY] = "auto", [MATH_LIBCLC] = "libclc", [MATH_VENDOR] = "vendor"};
  for (enum math_library library = MATH_ANY; library <= MATH_VENDOR; library++)
    if (strcmp(name, names[library]) == 0)
      return library;
  USAGE_ERROR("unknown math library '%s'; use auto, libclc or vendor", name);
}

static const char *check_step(const char *name, bool may_be_pattern) {
  struct words names = step_names();
  const char *list = "";
  for (size_t i = 0; i < names.count; i++) {
    if (may_be_pattern ? matches(names.at[i], name) : strcmp(names.at[i], name) == 0)
      return name;
    list = format("%s %s", list, names.at[i]);
  }
  USAGE_ERROR("unknown step '%s'; the steps are:%s", name, list);
}

// Takes `word` if it is one of offramp-cc's own options.
static bool take_own_option(struct compilation *common, const char *word, const char *value) {
  const char *rest;
  if (matches(word, "--help -h")) {
    fputs(help, stdout);
    exit(EXIT_SUCCESS);
  } else if (matches(word, "--version")) {
    puts("offramp-cc " OFFRAMP_VERSION " (LLVM " OFFRAMP_LLVM_VERSION ")");
    exit(EXIT_SUCCESS);
  } else if (matches(word, "-v")) {
    common->verbose = true;
  } else if (matches(word, "--explain")) {
    common->explains = true;
  } else if (matches(word, "--no-cuda-toolkit")) {
    common->no_cuda_toolkit = true;
  } else if (matches(word, "-MD -MMD -MP")) {
    words_append(&common->dependency_flags, word);
  } else if (matches(word, "-MT -MQ")) {
    WORDS_ADD(&common->dependency_flags, word, value);
  } else if ((rest = after(word, "-MF"))) {
    common->dependency_file = value ? value : rest;
  } else if ((rest = after(word, "-o"))) {
    common->output = value ? value : rest;
  } else if ((rest = after(word, "--math-library="))) {
    common->math_library = parse_math_library(rest);
  } else if ((rest = after(word, "--lanes="))) {
    if (!matches(rest, "32 64"))
      USAGE_ERROR("a warp has 32 or 64 lanes, not '%s'", rest);
    common->lanes = (unsigned)strtoul(rest, NULL, 10);
  } else if ((rest = after(word, "--emit-header="))) {
    common->header = allocate(sizeof *common->header);
    common->header->path = rest;
  } else if ((rest = after(word, "--cuda-path="))) {
    common->cuda_path = rest;
  } else if ((rest = after(word, "--libclc-path="))) {
    common->libclc_path = rest;
  } else if ((rest = after(word, "--rocm-device-lib-path="))) {
    common->rocm_device_lib_path = rest;
  } else if ((rest = after(word, "--print-after="))) {
    common->print_after =
        format("%s %s", check_step(rest, true), common->print_after ? common->print_after : "");
  } else if ((rest = after(word, "--run-step="))) {
    common->run_step = check_step(rest, false);
  } else if (matches(word, "--check")) {
    common->check = true;
  } else if (matches(word, "--verify-each")) {
    common->verify_each = true;
  } else {
    return false;
  }
  return true;
}

static void complete_dependency_flags(struct compilation *common) {
  struct words *flags = &common->dependency_flags;
  if (!common->dependency_file && !flags->count)
    return;
  if (is_standard_output(common->output) &&
      !(common->dependency_file && words_match(flags, "-MT -MQ")))
    USAGE_ERROR("with '-o -', a rule for make needs a file (-MF) and a target (-MT)");
  if (common->dependency_file && is_standard_output(common->dependency_file))
    USAGE_ERROR("'-MF -' cannot be used; name a file");
  if (!common->dependency_file)
    common->dependency_file = format("%s.d", common->output);
  if (!words_match(flags, "-MD -MMD"))
    words_append(flags, "-MD");
  if (!words_match(flags, "-MT -MQ"))
    WORDS_ADD(flags, "-MQ", common->output);
}

// Replaces the source "-" by a file that holds standard input. `language` is that of -x, or NULL.
static void read_standard_input(struct words *sources, const char *language) {
  if (language && !matches(language, "c c++ cuda ir"))
    USAGE_ERROR("unknown language '%s'; use c, c++, cuda or ir", language);
  if (language && !words_match(sources, "-"))
    USAGE_ERROR("'-x' cannot be used with files, whose endings tell their languages");
  const char *name = !language || matches(language, "c") ? "stdin.c"
                     : matches(language, "c++")          ? "stdin.cpp"
                     : matches(language, "cuda")         ? "stdin.cu"
                                                         : "stdin.ll";
  for (size_t i = 0; i < sources->count; i++) {
    if (!matches(sources->at[i], "-"))
      continue;
    if (feof(stdin))
      USAGE_ERROR("standard input can be named only once");
    if (!(sources->at[i] =
              save_standard_input(name, matches(name, "*.ll") ? "" : "#line 1 \"<stdin>\"\n")))
      exit(EXIT_FAILURE);
  }
}

static void check_sources(const struct words *sources) {
  for (size_t i = 0; i < sources->count; i++) {
    const char *path = sources->at[i];
    struct stat source;
    if (!source_language(path))
      USAGE_ERROR(
          "'%s' is neither C (.c) nor C++ (.cpp, .cc, .cxx) nor LLVM IR (.ll, .bc) nor CUDA (.cu)",
          path);
    if (stat(path, &source) != 0)
      USAGE_ERROR("cannot read '%s': %s", path, strerror(errno));
    if (S_ISDIR(source.st_mode))
      USAGE_ERROR("cannot read '%s': %s", path, strerror(EISDIR));
  }
}

static void check_output(const char *path, const struct words *sources) {
  if (is_standard_output(path)) {
    if (isatty(STDOUT_FILENO))
      USAGE_ERROR("standard output is a terminal, and a kernel file is not text");
    return;
  }
  struct stat output, source;
  if (stat(path, &output) != 0) {
    if (errno != ENOENT || access(dirname((char *)format("%s", path)), W_OK) != 0)
      USAGE_ERROR("cannot write '%s': %s", path, strerror(errno));
    return;
  }
  if (S_ISDIR(output.st_mode))
    USAGE_ERROR("cannot write '%s': %s", path, strerror(EISDIR));
  for (size_t i = 0; i < sources->count; i++)
    if (stat(sources->at[i], &source) == 0 && output.st_dev == source.st_dev &&
        output.st_ino == source.st_ino)
      USAGE_ERROR("the output would overwrite the source '%s'", sources->at[i]);
}

// Only clang knows all its options, so it is asked about any but the most common, in a dry run.
static void check_clang_options(const struct command_line *line) {
  struct words doubtful = {0}, command = {0};
  for (size_t i = 0; i < line->option_count; i++)
    if (!matches(line->options[i].words.at[0], "-[DUILlOW]* -g -w -std=*"))
      words_extend(&doubtful, &line->options[i].words);
  if (!doubtful.count)
    return;
  WORDS_ADD(&command, llvm_tool("clang"), "-###");
  words_extend(&command, &doubtful);
  words_append(&command, "-fno-color-diagnostics");
  const char *messages;
  try_tool(&line->common, &command, &messages);
  const char *complaint = strstr(messages, "unknown argument");
  if (complaint)
    USAGE_ERROR("%.*s", (int)strcspn(complaint, "\n"), complaint);
}

static void check_can_check(const struct command_line *line) {
  size_t i = 0;
  while (i < line->target_count && line->targets[i].family != FAMILY_HOST)
    i++;
  if (i == line->target_count)
    USAGE_ERROR("--check builds kernels for the CPU; add host to --arch");
  if (compilation_for(line, line->targets[i]).sanitizers)
    USAGE_ERROR("--check cannot be used with -fsanitize");
}

struct command_line parse_command_line(int count, char **arguments) {
  struct command_line line = {.options = allocate((size_t)count * sizeof *line.options),
                              .common.lanes = HOST_IMAGE_LANES};
  struct words arch_lists = {0};
  const char *language = NULL;
  for (int i = 1; i < count; i++) {
    const char *word = arguments[i], *scope = NULL, *value = NULL;
    if (starts_with(word, "-Xarch_")) {
      if (i + 1 == count || !starts_with(arguments[i + 1], "-"))
        USAGE_ERROR("'%s' needs an option after it", word);
      scope = word + strlen("-Xarch_");
      word = arguments[++i];
    }
    if (matches(word, takes_value) && !(value = arguments[++i]))
      USAGE_ERROR("'%s' needs a value after it", word);
    if (matches(word, needs_equals))
      USAGE_ERROR("'%s' needs a value, as in %s=VALUE", word, word);

    if (!scope && !matches(word, "-?*"))
      words_append(&line.common.sources, word);
    else if (!scope && matches(word, "--arch --arch=*"))
      words_append(&arch_lists, value ? value : after(word, "--arch="));
    else if (!scope && matches(word, "-x*"))
      language = value ? value : after(word, "-x");
    else if (!scope && matches(word, "--list-inputs=*"))
      line.input_list = after(word, "--list-inputs=");
    else if (scope || !take_own_option(&line.common, word, value))
      add_option(&line, word, value, scope);
  }
  if (line.common.run_step && !arch_lists.count)
    words_append(&arch_lists, "x86-64");
  add_targets(&line, &arch_lists);
  if (line.common.run_step) {
    if (line.common.sources.count != 1 || line.common.output || line.target_count != 1 ||
        line.targets[0].family != FAMILY_HOST)
      USAGE_ERROR("--run-step takes one file of LLVM IR, at most one CPU in --arch, and no -o");
    return line;
  }
  if (!line.common.sources.count)
    USAGE_ERROR("no source files; see --help");
  if (!line.common.output || !*line.common.output)
    USAGE_ERROR("no output file; name one with -o");
  if (!line.target_count)
    USAGE_ERROR("no architectures; name some, as in --arch=host,sm_90,gfx90a");
  if (line.common.check)
    check_can_check(&line);
  complete_dependency_flags(&line.common);
  // As in any C compiler, standard input includes from the current folder.
  if (words_match(&line.common.sources, "-"))
    add_option(&line, "-iquote", ".", NULL);
  read_standard_input(&line.common.sources, language);
  check_sources(&line.common.sources);
  if (line.common.header)
    check_output(line.common.header->path, &line.common.sources);
  check_output(line.common.output, &line.common.sources);
  if (line.common.dependency_file)
    check_output(line.common.dependency_file, &line.common.sources);
  check_clang_options(&line);
  return line;
}

// Notes what later steps need to know of a clang option.
static void note_option(struct compilation *compilation, const char *word) {
  const char *rest;
  if (matches(word, "-O[0-3sz]"))
    compilation->optimization = word[2];
  else if (matches(word, "-O -Og"))
    compilation->optimization = '1';
  else if (matches(word, "-O[4-9] -Ofast"))
    compilation->optimization = '3';
  else if (matches(word, "-g -g[0-3] -ggdb* -gdwarf* -gline-* -glldb -gmlt"))
    compilation->debug_info = !matches(word, "-g0 -ggdb0");
  else if ((rest = after(word, "-fsanitize=")))
    compilation->sanitizers =
        compilation->sanitizers ? format("%s,%s", compilation->sanitizers, rest) : rest;
  if (matches(word, "-Ofast -ffast-math -fno-fast-math"))
    compilation->fast_math = !matches(word, "-fno-*");
}

struct compilation compilation_for(const struct command_line *line, struct target target) {
  struct compilation compilation = line->common;
  compilation.target = target;
  compilation.optimization = '2';
  // To nvcc, `#pragma unroll` is only a wish.
  if (words_match(&compilation.sources, CUDA_SOURCES))
    words_append(&compilation.options, "-Wno-pass-failed");
  for (const struct option *option = line->options; option < line->options + line->option_count;
       option++) {
    if (!(option->families & target.family) ||
        (option->arch && strcmp(option->arch, target.arch) != 0))
      continue;
    words_extend(option->links ? &compilation.link_options : &compilation.options, &option->words);
    note_option(&compilation, option->words.at[0]);
  }
  return compilation;
}
