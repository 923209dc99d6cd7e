// Runs clang on a CUDA source, until no error is left in host code.
#include "frontend/cuda/cuda.h"
#include "frontend/cuda/host_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Off NVIDIA, __CUDA_ARCH__ is that of the first GPU with everything that our headers have.
#define ASSUMED_GPU "-march=sm_80"

// Each round erases something. Real sources take about 5; this only bounds the time.
enum { MAX_ROUNDS = 24 };

// Only the preprocessor gets the first kind. The second is for the target's code alone.
static const char preprocessor_options[] = "-[DUI]* -include -imacros -isystem -iquote -idirafter "
                                           "-Xpreprocessor -Wp,*";
static const char target_options[] = "-m* -f*sanitize* -fveclib=* -f*stack-* -fcf-protection* "
                                     "-f*profile* -f*coverage* --coverage -f*atomic-* -fopenmp*";
static const char options_with_values[] = "-[DUI] -include -imacros -isystem -iquote -idirafter "
                                          "-Xpreprocessor -mllvm -Xclang";

// A build that was made for nvcc often names the toolkit's headers, which would hide ours.
static bool names_toolkit(const char *const *option) {
  if (!starts_with(*option, "-I"))
    return false;
  const char *folder = strcmp(*option, "-I") == 0 ? option[1] : *option + strlen("-I");
  return input_exists(format("%s/crt/host_config.h", folder), F_OK) ||
         input_exists(format("%s/thrust/version.h", folder), F_OK);
}

static void add_users_options(const struct compilation *compilation, bool is_preprocessing,
                              struct words *command) {
  const struct words *options = &compilation->options;
  for (size_t i = 0, count; i < options->count; i += count) {
    const char *word = options->at[i];
    count = matches(word, options_with_values) ? 2 : 1;
    if (!matches(word, target_options) && !names_toolkit(&options->at[i]) &&
        (is_preprocessing || (!matches(word, preprocessor_options) && strcmp(word, "-w") != 0)) &&
        (!starts_with(word, "-std=") || strstr(word, "++")))
      words_add(command, &options->at[i], count);
  }
}

// The last of the flags that matches, or `otherwise`.
static const char *last_match(const struct words *flags, const char *patterns,
                              const char *otherwise) {
  for (size_t i = flags->count; i-- > 0;)
    if (matches(flags->at[i], patterns))
      return flags->at[i];
  return otherwise;
}

static struct words cuda_command(const struct words *flags) {
  struct words command = {0};
  const char *gpu = last_match(flags, "-march=sm_*", ASSUMED_GPU) + strlen("-march=");
  WORDS_ADD(&command, llvm_tool("clang"), "--cuda-device-only", format("--offload-arch=%s", gpu),
            last_match(flags, "--cuda-feature=+ptx*", "--cuda-feature=+ptx78"), "-nocudainc",
            "-nocudalib", "--cuda-path=/dev/null", "-Qunused-arguments", "-fno-crash-diagnostics",
            last_match(flags, "-O*", "-O2"), "-fno-math-errno", "-fno-caret-diagnostics", "-x",
            "cuda");
  return command;
}

struct words cuda_preprocessor(const struct compilation *compilation, const struct words *flags) {
  struct words command = cuda_command(flags);
  if (compilation->check && compilation->target.family == FAMILY_HOST)
    words_append(&command, "-D__OFFRAMP_CHECKED");
  // Without Microsoft's extensions, -E would leave the macros in `#pragma unroll N`.
  WORDS_ADD(&command, "-E", "-fms-extensions", "-U_MSC_EXTENSIONS");
  WORDS_ADD(&command, "-isystem", resource("cuda/include"), "-isystem", resource("cuda/absent"),
            "-include", resource("cuda/include/cuda_runtime.h"));
  if (compilation->target.family != FAMILY_NVIDIA)
    words_append(&command, "-U__NVPTX__");
  if (compilation->target.family == FAMILY_AMD)
    words_append(&command, "-D__AMDGPU__");
  add_users_options(compilation, true, &command);
  return command;
}

static struct words compiler(const struct compilation *compilation, const struct words *flags) {
  struct words command = cuda_command(flags);
  WORDS_ADD(&command, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-undef",
            "-fno-discard-value-names", "-ffp-contract=fast-honor-pragmas", "-fno-builtin-printf",
            "-fno-threadsafe-statics", "-gline-tables-only");
  // nvcc allows these.
  WORDS_ADD(&command, "-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal",
            "-Wno-missing-template-arg-list-after-template-kw", "-Wno-unknown-pragmas",
            "-Wno-cuda-compat", "-fno-strict-aliasing");
  words_append(&command, compilation->target.family == FAMILY_HOST ? "-fno-convergent-functions"
                                                                   : "-fvisibility=protected");
  add_users_options(compilation, false, &command);
  words_append(&command, last_match(flags, "-O*", "-O2"));
  // For arithmetic.c and respell.c, which must learn of shifts in any header, and under -w too.
  WORDS_ADD(&command, "-fno-strict-float-cast-overflow", "-Wshift-count-overflow",
            "-Wshift-count-negative", "-Wsystem-headers");
  if (words_match(flags, "-disable-lifetime-markers"))
    WORDS_ADD(&command, "-Xclang", "-disable-lifetime-markers");
  // NVIDIA's own debug information is DWARF 2, and has types only at -O0.
  if (words_match(flags, "-fstandalone-debug") ||
      (keeps_debug_info(compilation) && compilation->target.family != FAMILY_NVIDIA))
    WORDS_ADD(&command, last_match(flags, "-g -gline-*", "-g"), "--cuda-noopt-device-debug",
              "-fstandalone-debug", "-Xclang", "-dwarf-version=5");
  // Messages are read below, by their places in the preprocessed text.
  WORDS_ADD(&command, "-Wno-error", "-Wno-gnu-line-marker", "-ferror-limit=0",
            "-ftemplate-backtrace-limit=0", "-fno-spell-checking", "-fno-color-diagnostics",
            "-Xclang", "-fno-diagnostics-use-presumed-location");
  return command;
}

// An error or a warning, with its notes.
struct message {
  bool is_error, is_in_device_code;
  bool is_in_system_header; // by its own place
  const char *group;        // of warnings, as in "unused-value", or NULL
  const char *place;        // the first in the user's files, of its own and those that led to it
  const char *text;         // with the user's files and lines
};

struct attempt {
  struct eraser eraser;
  const char *path;
  struct message *messages;
  size_t count, capacity;
  struct words wide_shifts; // their places
};

// Reads "PATH:LINE:COLUMN:" at the start of a line of clang's. Returns what follows, or NULL.
static const char *read_place(const struct attempt *attempt, const char *line,
                              const char **out_place) {
  const struct outline *outline = &attempt->eraser.outline;
  if (!starts_with(line, attempt->path))
    return NULL;
  char *rest;
  size_t number = strtoul(line + strlen(attempt->path) + 1, &rest, 10);
  if (!number || *rest != ':')
    return NULL;
  const char *start = outline->lines[number > outline->line_count ? 0 : number - 1].start;
  *out_place = start + strnlen(start, strtoul(rest + 1, NULL, 10) - 1);
  return rest;
}

// A warning ends as in "[-Wname]", or if it has been made an error "[-Werror,-Wname]".
static const char *group_of(const char *message) {
  if (!matches(message, "*[[]-W*]"))
    return NULL;
  const char *name = strrchr(message, '[');
  name += strlen(starts_with(name, "[-Werror,") ? "[-Werror,-W" : "[-W");
  return format("%.*s", (int)strcspn(name, "]"), name);
}

static void read_message_line(struct attempt *attempt, const char *line) {
  const struct outline *outline = &attempt->eraser.outline;
  const char *place = NULL, *rest = read_place(attempt, line, &place);
  const char *kind = rest ? rest + strcspn(rest, " ") : line;
  bool is_error = rest ? starts_with(kind, " error:") || starts_with(kind, " fatal error:")
                       : matches(line, "error:* clang*") && !matches(line, "clang*:?warning:*");
  bool is_new = is_error || (rest && starts_with(kind, " warning:")) || !attempt->count;
  if (is_new) {
    attempt->messages =
        make_room(attempt->messages, attempt->count, &attempt->capacity, sizeof *attempt->messages);
    attempt->messages[attempt->count++] =
        (struct message){.is_error = is_error,
                         .is_in_system_header = rest && line_at(outline, place)->is_system,
                         .group = group_of(kind),
                         .text = ""};
  }
  if (rest && names_wide_shift(kind, place))
    words_append(&attempt->wide_shifts, place);
  struct message *message = &attempt->messages[attempt->count - 1];
  if (strstr(kind, "requires -fgpu-rdc"))
    kind = " error: Offramp has no dynamic parallelism, so device code cannot launch a kernel";
  // Columns are those of the text with its macros expanded, so they are left out.
  message->text = rest
                      ? format("%s%s:%s\n%s", message->text, describe_line(line_at(outline, place)),
                               kind, is_new ? quote_line(line_at(outline, place)) : "")
                      : format("%s%s\n", message->text, line);
  if (!rest || !(is_new || matches(kind, "?note:?in?* ?note:?while?* ?note:?called?by*")))
    return;
  message->is_in_device_code |= is_device_code(&attempt->eraser, place);
  if (!message->place || line_at(outline, message->place)->is_system)
    message->place = place;
}

static void read_messages(struct attempt *attempt, const char *output) {
  char *rest = (char *)format("%s", output);
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (*line && !matches(line, "In?file?included?from*"))
      read_message_line(attempt, line);
}

// clang has been told to give warnings that the user wants none of. Those that it made errors of
// are taken back, for this round and by `command` for later ones. Returns whether there were any.
static bool take_back_errors(const struct compilation *compilation, struct attempt *attempt,
                             struct words *command) {
  bool is_quiet = words_match(&compilation->options, "-w"), has_any = false;
  for (struct message *at = attempt->messages; at < attempt->messages + attempt->count; at++) {
    if (!at->is_error || !at->group ||
        !(at->is_in_system_header || (is_quiet && strstr(at->text, "[-Werror,"))))
      continue;
    const char *option = format("-Wno-%s", at->group);
    if (!words_match(command, option))
      words_append(command, option);
    at->is_error = false;
    has_any = true;
  }
  return has_any;
}

// Adds the errors that are here to stay to `errors`. For each declaration that is erased, `causes`
// gets its name and then its error.
static void erase_errors(struct attempt *attempt, struct words *errors, struct words *causes) {
  for (const struct message *at = attempt->messages; at < attempt->messages + attempt->count;
       at++) {
    if (!at->is_error)
      continue;
    if (!at->place || at->is_in_device_code || !erase_at(&attempt->eraser, at->place)) {
      words_append(errors, at->text);
      continue;
    }
    const struct declaration *erased = declaration_at(&attempt->eraser.outline, at->place);
    if (erased->is_data_member)
      erased = &attempt->eraser.outline.declarations[erased->owner];
    if (erased->kind != DECLARES_FUNCTION || erased->is_constexpr)
      WORDS_ADD(causes,
                format("'%.*s'", (int)(erased->name.end - erased->name.start), erased->name.start),
                at->text);
  }
}

// For a round that has changed nothing.
static void keep_all_errors(const struct attempt *attempt, struct words *errors) {
  for (size_t i = 0; i < attempt->count; i++)
    if (attempt->messages[i].is_error)
      words_append(errors, attempt->messages[i].text);
  words_append(errors, "");
}

// An error that names an erased declaration is printed after the error for which that was erased.
static void print_errors(struct words *errors, const struct words *causes) {
  const size_t count = errors->count;
  for (size_t cause = causes->count; cause > 0; cause -= 2)
    for (size_t i = 0; i < errors->count; i++)
      if (strstr(errors->at[i], causes->at[cause - 2])) {
        words_append(errors, causes->at[cause - 1]);
        break;
      }
  for (size_t i = errors->count; i-- > count;)
    fputs(errors->at[i], stderr);
  for (size_t i = 0; i < count; i++)
    fputs(errors->at[i], stderr);
}

// Every target reads the same source, so each warning is given once.
static bool is_first_time(const char *warning) {
  static struct words given;
  for (size_t i = 0; i < given.count; i++)
    if (strcmp(given.at[i], warning) == 0)
      return false;
  words_append(&given, warning);
  return true;
}

// Only device code's are given, since erasing makes for warnings of its own.
static bool give_warnings(const struct compilation *compilation, const struct attempt *attempt) {
  if (words_match(&compilation->options, "-w"))
    return true;
  bool has_any = attempt->eraser.warnings->count;
  for (size_t i = 0; i < attempt->eraser.warnings->count; i++)
    if (is_first_time(attempt->eraser.warnings->at[i]))
      report_warning("%s: this host code cannot be read, so it instantiates no kernel; if it "
                     "should, instantiate the template explicitly",
                     attempt->eraser.warnings->at[i]);
  for (const struct message *at = attempt->messages; at < attempt->messages + attempt->count; at++)
    if (at->is_in_device_code && !at->is_in_system_header) {
      has_any = true;
      if (is_first_time(at->text))
        fputs(at->text, stderr);
    }
  return !has_any || !words_match(&compilation->options, "-Werror") ||
         report_error("for %s, there are warnings, and -Werror", compilation->target.arch);
}

// Names the libraries whose headers were taken as empty.
static const char *note_on_absent_headers(const struct outline *outline) {
  static const char folder[] = "/cuda/absent/";
  const char *names = "";
  for (const struct line *line = outline->lines; line < outline->lines + outline->line_count;
       line++) {
    size_t length = strcspn(line->file, "\"");
    const char *name = memmem(line->file, length, folder, strlen(folder));
    if (name && line->number == 1)
      name = format("<%.*s>", (int)strcspn(name + strlen(folder), "\""), name + strlen(folder));
    if (name && line->number == 1 && !strstr(names, name))
      names = format("%s %s", names, name);
  }
  return *names ? format("; device code cannot use%s", names) : "";
}

LLVMModuleRef translate_cuda(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const char *preprocessed,
                             const struct words *flags) {
  const char *path = scratch_file("source.cu"), *output = scratch_file("source.bc"), *messages;
  struct words command = compiler(compilation, flags), warnings = {0}, errors = {0}, causes = {0};
  WORDS_ADD(&command, path, "-o", output);
  struct attempt attempt = {.eraser = eraser_for(respell_for_clang(preprocessed), &warnings)};
  erase_needless_bodies(&attempt.eraser);
  for (int round = 0; !errors.count; round++) {
    const char *text = attempt.eraser.text;
    attempt = (struct attempt){.eraser = eraser_for(text, &warnings), .path = path};
    if (!write_file(path, "w", text, strlen(text)))
      return NULL;
    bool is_compiled = try_tool(compilation, &command, &messages);
    read_messages(&attempt, messages);
    if (attempt.wide_shifts.count && round < MAX_ROUNDS) {
      attempt.eraser.text = (char *)respell_wide_shifts(text, &attempt.wide_shifts);
      continue;
    }
    if (is_compiled && !attempt.wide_shifts.count)
      return give_warnings(compilation, &attempt) ? read_bitcode(context, output, source) : NULL;
    if (round >= MAX_ROUNDS)
      attempt.eraser.outline.count = 0; // so that nothing more can be erased
    bool has_taken_back = round < MAX_ROUNDS && take_back_errors(compilation, &attempt, &command);
    erase_errors(&attempt, &errors, &causes);
    if (!errors.count && !has_taken_back && strcmp(attempt.eraser.text, text) == 0)
      keep_all_errors(&attempt, &errors);
  }
  print_errors(&errors, &causes);
  report_error("for %s, '%s' does not compile%s", compilation->target.arch, source,
               note_on_absent_headers(&attempt.eraser.outline));
  return NULL;
}
