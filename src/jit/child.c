// Running offramp-cc. Each run has a private folder, which holds the sources, the results and the
// compiler's own scratch files, and which is removed however the run ends.
//
// The application may ignore SIGCHLD or reap every child, so the exit status can be lost. The run
// has succeeded if the kernel file exists, since the compiler renames that into place last.
#include "base/macros.h"
#include "jit/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOURCES "/src/"

enum {
  // The log ends when the compiler and its tools do. A fork of the application can keep it open,
  // so after this much silence we look for ourselves.
  LOG_PATIENCE_MS = 200,
  QUOTED_LENGTH = 300,
};

//===-- Finding the compiler ----------------------------------------------------------------===//

static bool try_folder(const char *folder, size_t length, const char *below, char *out_path) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%.*s/%s/offramp-cc", (int)length, folder, below) < PATH_MAX &&
         access(path, X_OK) == 0 && realpath(path, out_path);
}

static bool try_own_installation(char *out_path) {
  Dl_info own;
  char library[PATH_MAX];
  if (*BIN_FROM_LIB == '/')
    return try_folder("", 0, BIN_FROM_LIB, out_path);
  if (!dladdr((void *)try_own_installation, &own) || !realpath(own.dli_fname, library))
    return false;
  size_t length = (size_t)(strrchr(library, '/') - library);
  return try_folder(library, length, BIN_FROM_LIB, out_path);
}

ol_result_t child_find_compiler(char *out_path) {
  const char *named = secure_getenv("OFFRAMP_CC");
  if (named && *named)
    return realpath(named, out_path) && access(out_path, X_OK) == 0
               ? OL_SUCCESS
               : fail(OL_ERRC_HOST_TOOL_NOT_FOUND,
                      "OFFRAMP_CC is '%.300s', which cannot be run (%s); unset it, or install the "
                      "package offramp",
                      named, strerrordesc_np(errno));
  if (try_own_installation(out_path))
    return OL_SUCCESS;
  for (const char *at = secure_getenv("PATH"); at && *at; at += *at == ':') {
    size_t length = strcspn(at, ":");
    if (*at == '/' && try_folder(at, length, ".", out_path))
      return OL_SUCCESS;
    at += length;
  }
  return fail(OL_ERRC_HOST_TOOL_NOT_FOUND,
              "compiling needs offramp-cc, which is neither beside the runtime nor on the PATH; "
              "install the package offramp, or name the compiler in OFFRAMP_CC");
}

//===-- The folder --------------------------------------------------------------------------===//

struct run {
  const ol_compile_desc_t *request;
  char path[PATH_MAX / 2];
  int folder;
};

static const char *source_name(const ol_compile_desc_t *request) {
  static const char *const names[] = {[OL_SOURCE_LANGUAGE_C] = "source.c",
                                      [OL_SOURCE_LANGUAGE_CXX] = "source.cpp",
                                      [OL_SOURCE_LANGUAGE_LLVM_IR] = "source.ll"};
  return names[request->Language];
}

static ol_result_t write_source(const struct run *run, const char *name, const void *bytes,
                                size_t size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "." SOURCES "%s", name);
  for (char *slash = path + 1; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdirat(run->folder, path, S_IRWXU); // if this fails, so does the file
    *slash = '/';
  }
  if (write_new_file(run->folder, path, bytes, size))
    return OL_SUCCESS;
  if (errno == EEXIST || errno == ENOTDIR)
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "the header '%.300s' has the name of the source or of another header", name);
  return fail(OL_ERRC_HOST_IO, "cannot write '%.300s' for the compiler, under TMPDIR: %s", name,
              strerrordesc_np(errno));
}

static ol_result_t write_sources(const struct run *run) {
  const ol_compile_desc_t *request = run->request;
  TRY(write_source(run, source_name(request), request->Source, request->SourceSize));
  for (size_t i = 0; i < request->NumHeaders; i++) {
    const ol_source_header_t *header = &request->Headers[i];
    TRY(write_source(run, header->Name, header->Text, strlen(header->Text)));
  }
  return OL_SUCCESS;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

//===-- The process -------------------------------------------------------------------------===//

// Splits strings that each end in a NUL into an array that ends in NULL.
static char **split(struct text words) {
  size_t count = 0;
  for (size_t i = 0; i < words.size; i++)
    count += !words.bytes[i];
  char **array = (char **)calloc(count + 1, sizeof(char *));
  for (size_t i = 0, at = 0; array && i < count; at += strlen(array[i++]) + 1)
    array[i] = words.bytes + at;
  return array;
}

#define WORD(out, ...) (fprintf(out, __VA_ARGS__), fputc('\0', out))

static void write_command(FILE *out, const struct run *run, const char *compiler,
                          const char *arch) {
  const char *folder = run->path;
  WORD(out, "%s", compiler);
  WORD(out, "--arch=%s", arch);
  WORD(out, "%s" SOURCES "%s", folder, source_name(run->request));
  WORD(out, "-I%s" SOURCES, folder);
  WORD(out, "-ffile-prefix-map=%s" SOURCES "=", folder);
  WORD(out, "-MT%c%s%c-MF%s/rule", 0, "rule", 0, folder);
  WORD(out, "--list-inputs=%s/inputs", folder);
  WORD(out, "-o%s/file", folder);
  for (size_t i = 0; i < run->request->NumOptions; i++)
    WORD(out, "%s", run->request->Options[i]);
}

static void write_environment(FILE *out, const struct run *run) {
  for (char **variable = environ; variable && *variable; variable++) {
    if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0)
      WORD(out, "%s", *variable);
  }
  WORD(out, "TMPDIR=%s", run->path);
}

// The child gets none of the application's descriptors, blocked signals or ignored ones.
static int spawn(char **command, char **environment, int log, pid_t *out_child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  posix_spawn_file_actions_init(&actions);
  bool lacks_memory =
      posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO) ||
      posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) ||
      posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
      posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  int error = lacks_memory
                  ? ENOMEM
                  : posix_spawn(out_child, command[0], &actions, &attributes, command, environment);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

static ol_result_t start(const struct run *run, const char *compiler, const char *arch, int log,
                         pid_t *out_child) {
  struct text words = {0}, variables = {0};
  char **command = NULL, **environment = NULL;
  FILE *out = text_open(&words);
  if (out) {
    write_command(out, run, compiler, arch);
    command = text_close(out) ? split(words) : NULL;
  }
  if ((out = text_open(&variables))) {
    write_environment(out, run);
    environment = text_close(out) ? split(variables) : NULL;
  }
  int error =
      command && *command && environment ? spawn(command, environment, log, out_child) : ENOMEM;
  free((void *)command);
  free((void *)environment);
  free(words.bytes);
  free(variables.bytes);
  if (!error)
    return OL_SUCCESS;
  return fail(error == E2BIG                       ? OL_ERRC_INVALID_SIZE
              : error == ENOMEM || error == EAGAIN ? OL_ERRC_OUT_OF_RESOURCES
                                                   : OL_ERRC_HOST_TOOL_NOT_FOUND,
              "cannot run '%.300s': %s", compiler, strerrordesc_np(error));
}

// Copies the log until it ends, and reaps the child. The status stays 0 if it is lost. The tools of
// a compiler that was killed go on, and are waited for while they write, or their files would stay.
static void follow(pid_t child, int log, FILE *out, int *out_status) {
  bool is_gone = false;
  for (char block[4 * KIB];;) {
    int ready = poll(&(struct pollfd){log, POLLIN, 0}, 1, LOG_PATIENCE_MS);
    ssize_t size = ready > 0 ? read(log, block, sizeof block) : -1;
    if (size > 0)
      fwrite(block, 1, (size_t)size, out);
    else if (!size || (!ready && is_gone && !WIFSIGNALED(*out_status)))
      break;
    else if (!ready && !is_gone)
      is_gone = waitpid(child, out_status, WNOHANG) != 0;
  }
  if (!is_gone)
    TEMP_FAILURE_RETRY(waitpid(child, out_status, 0));
}

//===-- The results -------------------------------------------------------------------------===//

// The user knows the sources by their own names.
static void hide_folder(const struct run *run, struct text *log) {
  char prefix[PATH_MAX];
  size_t length = (size_t)snprintf(prefix, sizeof prefix, "%s" SOURCES, run->path), kept = 0;
  for (size_t at = 0; at < log->size;) {
    if (strncmp(log->bytes + at, prefix, length) == 0)
      at += length;
    else
      log->bytes[kept++] = log->bytes[at++];
  }
  log->bytes[log->size = kept] = '\0';
}

static ol_result_t explain(const char *log, int status) {
  if (WIFSIGNALED(status))
    return fail(OL_ERRC_COMPILE_FAILURE, "offramp-cc was ended by a signal (%s)",
                sigdescr_np(WTERMSIG(status)));
  const char *line = strstr(log, "error");
  while (line && line > log && line[-1] != '\n')
    line--;
  if (!line)
    return fail(OL_ERRC_COMPILE_FAILURE, "offramp-cc ended with no kernel file and no error; it "
                                         "may have been killed");
  size_t length = strcspn(line, "\n");
  return fail(OL_ERRC_COMPILE_FAILURE, "%.*s", length < QUOTED_LENGTH ? (int)length : QUOTED_LENGTH,
              line);
}

// Takes one word of a rule for make, and returns what follows it.
static const char *take_word(const char *at, char *out_word) {
  size_t length = 0;
  for (; *at && !strchr(" \n", *at) && length < PATH_MAX - 1; at++) {
    if (at[0] == '\\' && at[1] == '\n')
      break;
    if ((at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || (at[0] == '$' && at[1] == '$'))
      at++;
    out_word[length++] = *at;
  }
  out_word[length] = '\0';
  return *at ? at + 1 : at;
}

// Adds the headers to the tools and libraries. False if one of them is not a file after all.
static bool add_headers(const struct run *run, const char *rule, FILE *out) {
  for (char word[PATH_MAX]; *rule;) {
    rule = take_word(rule, word);
    if (!*word || word[strlen(word) - 1] == ':' || strncmp(word, run->path, strlen(run->path)) == 0)
      continue;
    if (access(word, F_OK) != 0)
      return false;
    WORD(out, "%s", word);
  }
  return true;
}

static void list_inputs(const struct run *run, struct text *out_inputs) {
  struct text tools = {0}, rule = {0};
  FILE *out = text_open(out_inputs);
  bool is_known = out && text_read_file(run->folder, "inputs", &tools) &&
                  text_read_file(run->folder, "rule", &rule) &&
                  fwrite(tools.bytes, 1, tools.size, out) == tools.size &&
                  add_headers(run, rule.bytes, out);
  if (out && !(text_close(out) && is_known && out_inputs->bytes))
    out_inputs->size = 0;
  free(tools.bytes);
  free(rule.bytes);
}

static ol_result_t compile_in(const struct run *run, const char *compiler, const char *arch,
                              struct jit_result *result) {
  TRY(write_sources(run));
  int log[2], status = 0;
  if (pipe2(log, O_CLOEXEC) != 0)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "pipe2: %s", strerrordesc_np(errno));
  FILE *out = text_open(&result->log);
  pid_t child = 0;
  ol_result_t error = out ? start(run, compiler, arch, log[1], &child) : out_of_memory();
  close(log[1]);
  if (!error)
    follow(child, log[0], out, &status);
  close(log[0]);
  if (out && (!text_close(out) || !result->log.bytes) && !error)
    error = out_of_memory();
  TRY(error);
  hide_folder(run, &result->log);
  if (text_read_file(run->folder, "file", &result->file))
    return OL_SUCCESS;
  return errno == ENOENT ? explain(result->log.bytes, status)
                         : fail(OL_ERRC_HOST_IO, "cannot read the compiler's kernel file: %s",
                                strerrordesc_np(errno));
}

ol_result_t child_compile(const char *compiler, const ol_compile_desc_t *request, const char *arch,
                          struct jit_result *out_result, struct text *out_inputs) {
  const char *parent = secure_getenv("TMPDIR");
  parent = parent && *parent == '/' ? parent : "/tmp";
  struct run run = {.request = request};
  snprintf(run.path, sizeof run.path, "%s/offramp-jit-XXXXXX", parent);
  if (!mkdtemp(run.path))
    return fail(OL_ERRC_HOST_IO, "cannot make a folder for the compiler in '%.300s': %s", parent,
                strerrordesc_np(errno));
  run.folder = open(run.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (run.folder < 0) {
    int error = errno;
    rmdir(run.path);
    return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot open a folder: %s", strerrordesc_np(error));
  }
  ol_result_t result = compile_in(&run, compiler, arch, out_result);
  if (!result)
    list_inputs(&run, out_inputs);
  close(run.folder);
  nftw(run.path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
  return result;
}
