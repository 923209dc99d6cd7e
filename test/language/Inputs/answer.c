// Usage: answer [MODE...] FILE [OPTION...]
// Makes a program of FILE on each selected device, and prints what its kernel `answer` stores, or
// the error. A .c, .cpp or .ll file is compiled with the options, and any other is loaded.
// The modes are --ignore-children, --reap-children, --threads, --no-cache and --header=NAME=TEXT.
#include <offload/OffloadAPI.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char source[1 << 22];
static ol_source_header_t headers[4];
static ol_compile_desc_t desc = {.StructSize = sizeof desc, .Source = source, .Headers = headers};
static bool is_loaded;

static void show_log(const char *log, size_t length, void *unused) {
  (void)unused;
  printf("log of %zu bytes:\n%s", length, log);
}

static ol_result_t run(ol_device_handle_t device) {
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  int *out;
  ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};
  ol_result_t error = is_loaded ? olCreateProgram(device, source, desc.SourceSize, &program)
                                : olCompileProgram(device, &desc, &program);
  if (error || (error = olGetSymbol(program, "answer", OL_SYMBOL_KIND_KERNEL, &kernel)) ||
      (error = olMemAlloc(device, OL_ALLOC_TYPE_HOST, sizeof *out, (void **)&out)) ||
      (error = olLaunchKernelWithArgArray(NULL, device, kernel, &one, NULL, 1, (void *[]){&out},
                                          (size_t[]){sizeof out})))
    return error;
  printf("answer %d\n", *out);
  return OL_SUCCESS;
}

static void *report(void *device) {
  ol_result_t error = run(device);
  if (error)
    printf("failure %d: %s\n", error->Code, error->Details);
  return NULL;
}

static void reap(int number) {
  (void)number;
  while (waitpid(-1, NULL, WNOHANG) > 0)
    continue;
}

int main(int argc, char **argv) {
  int threads = 1, at = 1;
  for (; argv[at][0] == '-'; at++) {
    char *mode = argv[at];
    if (strcmp(mode, "--ignore-children") == 0)
      signal(SIGCHLD, SIG_IGN);
    else if (strcmp(mode, "--reap-children") == 0)
      sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap}, NULL);
    else if (strcmp(mode, "--threads") == 0)
      threads = 3;
    else if (strcmp(mode, "--no-cache") == 0)
      desc.Flags = OL_COMPILE_FLAG_NO_CACHE;
    else if (strsep(&mode, "=") && (headers[desc.NumHeaders].Name = strsep(&mode, "=")))
      headers[desc.NumHeaders++].Text = mode;
  }
  const char *ending = strrchr(argv[at], '.');
  desc.Language = !strcmp(ending, ".cpp")  ? OL_SOURCE_LANGUAGE_CXX
                  : !strcmp(ending, ".ll") ? OL_SOURCE_LANGUAGE_LLVM_IR
                                           : OL_SOURCE_LANGUAGE_C;
  is_loaded = !desc.Language && strcmp(ending, ".c") != 0;
  if (!freopen(argv[at], "rb", stdin))
    return 1;
  desc.SourceSize = fread(source, 1, sizeof source, stdin);
  desc.NumOptions = (size_t)(argc - at - 1);
  desc.Options = (const char *const *)argv + at + 1;
  desc.LogCallback = show_log;

  ol_device_handle_t devices[8];
  size_t count;
  if (olInit() || olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 8, devices, &count))
    return 1;
  for (size_t i = 0; i < count; i++) {
    pthread_t others[3];
    for (int j = 1; j < threads; j++)
      pthread_create(&others[j], NULL, report, devices[i]);
    report(devices[i]);
    for (int j = 1; j < threads; j++)
      pthread_join(others[j], NULL);
  }
  return olShutDown() != NULL;
}
