#include "runners.h"
#include "../bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// `input` and `output` become the child's standard streams.
static pid_t spawn(char *const *arguments, int input, int output) {
  pid_t process = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
      posix_spawn(&process, arguments[0], &actions, NULL, arguments, environ))
    die("cannot run %s", arguments[0]);
  posix_spawn_file_actions_destroy(&actions);
  return process;
}

int runner_stop(const struct runner *runner) {
  int status = 0;
  fclose(runner->requests);
  fclose(runner->replies);
  waitpid(runner->process, &status, 0);
  free(runner->output);
  return status;
}

bool runner_start(struct runner *runner, struct errand errand, const char *runtime, char *file) {
  char program[PATH_MAX];
  find_helper(program, runtime);
  int requests[2], replies[2];
  if (pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC))
    die("cannot make a pipe");
  char *arguments[] = {program,
                       (char *)errand.workload->name,
                       errand.is_on_one_core ? "one" : "all",
                       errand.is_streamed ? "streamed" : "synced",
                       file,
                       errand.is_checked ? "small" : NULL,
                       NULL};
  size_t words = errand.workload->arrays[0].words;
  *runner = (struct runner){.process = spawn(arguments, requests[0], replies[1]),
                            .requests = fdopen(requests[1], "wb"),
                            .replies = fdopen(replies[0], "rb"),
                            .output = must_allocate(words * sizeof(uint32_t))};
  close(requests[0]);
  close(replies[1]);
  if (!runner->requests || !runner->replies)
    die("out of memory");
  return fread(&runner->greeting, sizeof runner->greeting, 1, runner->replies) == 1 &&
         fread(runner->output, sizeof(uint32_t), words, runner->replies) == words;
}

double runner_measure(void *state, size_t count) {
  struct runner *runner = state;
  double each;
  if (fwrite(&count, sizeof count, 1, runner->requests) != 1 || fflush(runner->requests) != 0 ||
      fread(&each, sizeof each, 1, runner->replies) != 1)
    die("%s failed", runner->greeting.runtime);
  return each;
}

void find_source(char out_path[PATH_MAX], const struct workload *workload) {
  snprintf(out_path, PATH_MAX, "%s/libexec/offramp/offramp-bench-kernels/%s.c", settings.prefix,
           workload->name);
}

void start_offramp(struct runner *runner, struct errand errand, const char *folder) {
  char file[PATH_MAX];
  int compiled = folder ? -1 : memfd_create("kernel", 0);
  if (folder) {
    snprintf(file, sizeof file, "%s/%s.bin", folder, errand.workload->name);
  } else {
    char compiler[PATH_MAX], source[PATH_MAX];
    snprintf(compiler, sizeof compiler, "%s/bin/offramp-cc", settings.prefix);
    find_source(source, errand.workload);
    char *arguments[] = {
        compiler, "--arch=host", source, "-o", "-", errand.is_checked ? "--check" : NULL, NULL};
    int status = 0;
    if (waitpid(spawn(arguments, STDIN_FILENO, compiled), &status, 0) < 0 || status)
      die("cannot compile %s", source);
    snprintf(file, sizeof file, "/proc/self/fd/%d", compiled);
  }
  if (!runner_start(runner, errand, "offramp", file))
    die("Offramp cannot run %s", folder ? file : errand.workload->name);
  if (!folder)
    close(compiled);
}
