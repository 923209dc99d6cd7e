// Files, scratch files and the programs that offramp-cc runs.
#include "common/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const char *llvm_tool(const char *name) { return format("%s/%s", OFFRAMP_LLVM_BIN_DIR, name); }

static char *own_folder(void) {
  char program[PATH_MAX];
  if (!realpath("/proc/self/exe", program)) {
    report_error("cannot find its own installation through /proc/self/exe: %s", strerror(errno));
    exit(EXIT_FAILURE);
  }
  return (char *)format("%s", dirname(program));
}

const char *own_tool(const char *name) { return format("%s/%s", own_folder(), name); }

const char *resource(const char *name) {
  return format("%s/share/offramp/%s", dirname(own_folder()), name);
}

// The signal handler reads these, so they change only while its signals are blocked.
static char scratch_folder[PATH_MAX];
static struct words scratch_files;
static volatile pid_t running_tool;
static const int ending_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

static void remove_scratch(void) {
  for (size_t i = 0; i < scratch_files.count; i++)
    unlink(scratch_files.at[i]);
  rmdir(scratch_folder);
}

static void end_by_signal(int number) {
  if (running_tool && kill(running_tool, number) == 0)
    waitpid(running_tool, NULL, 0);
  remove_scratch();
  raise(number);
}

static void create_scratch_folder(void) {
  const char *parent = getenv("TMPDIR");
  parent = parent && *parent ? parent : "/tmp";
  snprintf(scratch_folder, sizeof scratch_folder, "%s/offramp-cc-XXXXXX", parent);
  if (!mkdtemp(scratch_folder)) {
    report_error("cannot make a folder in '%s': %s", parent, strerror(errno));
    exit(EXIT_FAILURE);
  }
  atexit(remove_scratch);
  for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
    struct sigaction action;
    if (sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
      action = (struct sigaction){.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND};
      sigaction(ending_signals[i], &action, NULL);
    }
  }
}

const char *scratch_file(const char *name) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  if (!*scratch_folder)
    create_scratch_folder();
  const char *path = format("%s/%zu-%s", scratch_folder, scratch_files.count, name);
  words_append(&scratch_files, path);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return path;
}

// Prints a command so that a shell would read the same words.
static void print_command(const struct words *command) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:";
  for (size_t i = 0; i < command->count; i++) {
    const char *word = command->at[i];
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    fputs(quote, stderr);
    for (; *word; word++)
      fprintf(stderr, *word == '\'' ? "%c\\''" : "%c", *word);
    fprintf(stderr, "%s%c", quote, i + 1 < command->count ? ' ' : '\n');
  }
}

enum { OUTPUT = 1 << STDOUT_FILENO, ERRORS = 1 << STDERR_FILENO };

// Returns NULL, or how the program failed. Those of its `streams` go to `log`.
static const char *spawn(const struct compilation *compilation, const struct words *command,
                         unsigned streams, const char *log) {
  note_input(command->at[0]);
  if (compilation->verbose)
    print_command(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  pid_t tool = 0;
  int error = 0;
  for (int stream = STDOUT_FILENO; !error && stream <= STDERR_FILENO; stream++)
    if (streams & 1U << stream)
      error = posix_spawn_file_actions_addopen(&actions, stream, log, O_WRONLY | O_APPEND, 0);
  if (!error)
    error = posix_spawnp(&tool, command->at[0], &actions, NULL, (char **)command->at, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return format("cannot be run: %s", strerror(error));

  int status = 0;
  running_tool = tool;
  error = TEMP_FAILURE_RETRY(waitpid(tool, &status, 0)) < 0 ? errno : 0;
  running_tool = 0;
  if (error)
    return format("cannot be waited for: %s", strerror(error));
  if (WIFSIGNALED(status))
    return format("was ended by a signal (%s)", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) ? "failed" : NULL;
}

bool run_tool(const struct compilation *compilation, const struct words *command) {
  const char *failure = spawn(compilation, command, 0, NULL);
  return !failure ||
         report_error("for %s, %s %s", compilation->target.arch, command->at[0], failure);
}

static bool try_with(const struct compilation *compilation, const struct words *command,
                     unsigned streams, const char **out_messages) {
  const char *log = scratch_file("stderr");
  *out_messages = "";
  if (!write_file(log, "w", "", 0))
    return false;
  const char *failure = spawn(compilation, command, streams, log), *messages = read_file(log, NULL);
  if (messages && *messages)
    *out_messages = messages;
  else if (failure)
    *out_messages = format("%s %s\n", command->at[0], failure);
  return !failure;
}

bool try_tool(const struct compilation *compilation, const struct words *command,
              const char **out_messages) {
  return try_with(compilation, command, ERRORS, out_messages);
}

bool try_linker(const struct compilation *compilation, const struct words *command,
                const char **out_messages) {
  return try_with(compilation, command, OUTPUT | ERRORS, out_messages);
}

const char *ask_tool(const struct compilation *compilation, const struct words *command) {
  const char *log = scratch_file("stdout");
  if (!write_file(log, "w", "", 0))
    return NULL;
  const char *failure = spawn(compilation, command, OUTPUT, log);
  if (failure)
    report_error("%s %s", command->at[0], failure);
  return failure ? NULL : read_file(log, NULL);
}

const char *read_file(const char *path, size_t *out_size) {
  FILE *file = fopen(path, "re");
  struct stat status;
  char *bytes = NULL;
  if (file && fstat(fileno(file), &status) == 0) {
    size_t size = (size_t)status.st_size;
    bytes = allocate(size + 1);
    if (fread(bytes, 1, size, file) != size)
      bytes = NULL;
    if (out_size)
      *out_size = size;
  }
  if (!bytes)
    report_error("cannot read '%s': %s", path, strerror(errno));
  if (file)
    fclose(file);
  return bytes;
}

bool write_file(const char *path, const char *mode, const void *bytes, size_t size) {
  FILE *file = fopen(path, mode);
  bool written = file && fwrite(bytes, 1, size, file) == size;
  if (file && fclose(file) != 0)
    written = false;
  return written || report_error("cannot write '%s': %s", path, strerror(errno));
}

const char *first_existing(const struct words *paths) {
  for (size_t i = 0; i < paths->count; i++)
    if (input_exists(paths->at[i], F_OK))
      return paths->at[i];
  return NULL;
}

bool replace_file(const char *path, const void *bytes, size_t size) {
  if (is_standard_output(path))
    return (fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0) ||
           report_error("cannot write to standard output: %s", strerror(errno));
  struct stat status;
  if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) // such as /dev/null, or a link
    return write_file(path, "w", bytes, size);

  const char *draft = format("%s.%d.tmp", path, getpid());
  bool written =
      write_file(draft, "w", bytes, size) &&
      (rename(draft, path) == 0 || report_error("cannot write '%s': %s", path, strerror(errno)));
  if (!written)
    unlink(draft);
  return written;
}

const char *save_standard_input(const char *name, const char *preamble) {
  const char *path = scratch_file(name);
  if (!write_file(path, "w", preamble, strlen(preamble)))
    return NULL;
  char block[16 * KIB];
  for (bool is_first = true; !feof(stdin); is_first = false) {
    size_t size = fread(block, 1, sizeof block, stdin);
    size_t skipped = is_first ? byte_order_mark_size(block, size) : 0;
    if (ferror(stdin))
      report_error("cannot read standard input: %s", strerror(errno));
    if (ferror(stdin) || !write_file(path, "a", block + skipped, size - skipped))
      return NULL;
  }
  return path;
}
