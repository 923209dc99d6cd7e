#include "bench.h"
#include "offramp_bench_kernels.h"

#include <getopt.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct settings settings = {.llvm_lib_dir = OFFRAMP_LLVM_LIB_DIR};
ol_device_handle_t host, gpu;

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("\nofframp-bench: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void check(ol_result_t result, const char *call) {
  if (result)
    die("%s: %s", call, result->Details);
}

void *must_allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory)
    die("no room for %zu bytes", size);
  return memory;
}

double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ol_symbol_handle_t bench_kernel(ol_device_handle_t device, const char *name) {
  static ol_program_handle_t programs[2];
  ol_program_handle_t *program = &programs[device == host];
  if (!*program)
    CHECK(olCreateProgram(device, offramp_bench_kernels, offramp_bench_kernels_size, program));
  ol_symbol_handle_t kernel;
  CHECK(olGetSymbol(*program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  return kernel;
}

ol_kernel_launch_size_args_t line_of(uint32_t groups, uint32_t items) {
  return (ol_kernel_launch_size_args_t){1, {groups, 1, 1}, {items, 1, 1}, 0};
}

static bool note_device(ol_device_handle_t device, void *unused) {
  (void)unused;
  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, (void *)&platform));
  CHECK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  if (backend == OL_PLATFORM_BACKEND_CUDA && !gpu)
    gpu = device;
  host = device;
  return true;
}

static void usage(FILE *out) {
  fputs("Usage: offramp-bench [OPTION...] [PATTERN...]\n\n"
        "Measures Offramp beside the CUDA driver, PoCL and LLVM's libraries, and prints our cost "
        "over\n"
        "theirs. Only rows whose names match a shell PATTERN run; with none, all do.\n\n"
        "  --json                 print JSON\n"
        "  --batches=N            take the median of N turns (default 11)\n"
        "  --llvm-lib=DIR         where libLLVMOffload and libomptarget of LLVM 22.1 are\n"
        "  --openmp-gpu=PROGRAM   openmp/rows.c, built for the GPU\n"
        "  --help, --version\n\n"
        "Example:\n  offramp-bench 'cpu: launch*' 'gpu: *'\n",
        out);
}

int main(int argc, char **argv) {
  static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                          {"batches", required_argument, NULL, 'b'},
                                          {"llvm-lib", required_argument, NULL, 'l'},
                                          {"openmp-gpu", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
  bool as_json = false;
  for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {

    switch (option) {
    case 'j':
      as_json = true;
      break;
    case 'b':
      set_batches(optarg);
      break;
    case 'l':
      settings.llvm_lib_dir = optarg;
      break;
    case 'o':
      settings.openmp_program = optarg;
      break;
    case 'h':
      usage(stdout);
      return 0;
    case 'v':
      puts("offramp-bench " OFFRAMP_VERSION);
      return 0;
    default:
      usage(stderr);
      return 2;
    }
  }
  set_patterns(argv + optind, (size_t)(argc - optind));
  static char self[4096];
  if (!realpath("/proc/self/exe", self))
    die("cannot find this program's folder");
  settings.prefix = dirname(dirname(self));

  CHECK(olInit());
  CHECK(olIterateDevices(note_device, NULL));
  run_process_rows();
  run_cuda_rows();
  run_kernel_rows();
  run_scaling_rows();
  CHECK(olShutDown());
  print_report(as_json);
  return 0;
}
