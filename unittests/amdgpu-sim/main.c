// amdgpu-sim: becomes the given command, with the simulator preloaded.
#include "report.h"
#include "settings.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };
enum { OPTION_HELP = SETTING_COUNT, OPTION_VERSION, OPTION_COUNT };

static void print_help(void) {
  puts("usage: amdgpu-sim [OPTION]... COMMAND [ARGUMENT]...\n"
       "Runs COMMAND on the real ROCr, over a simulated kernel driver and gfx90a GPUs.\n");
  for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
    const struct setting_description *about = &setting_descriptions[setting];
    char usage[32];
    snprintf(usage, sizeof usage, about->placeholder ? "%s=%s" : "%s", about->option,
             about->placeholder);
    printf(about->initial ? "  --%-19s %s (%u)\n" : "  --%-19s %s\n", usage, about->help,
           about->initial);
  }
  printf("  --help, --version\n\n"
         "The exit status is COMMAND's, or %d if the simulator stopped the run.\n\n"
         "Example:\n  amdgpu-sim --gpus=1 --seed=7 offramp-conformance\n",
         EXIT_STOPPED);
}

static void export_setting(enum setting setting, const char *text) {
  const struct setting_description *about = &setting_descriptions[setting];
  if (!setting_parse(setting, text)) {
    report("--%s takes a number from %u to %u, not '%s'", about->option, about->least, about->most,
           text);
    exit(EXIT_USAGE);
  }
  setenv(about->variable, text, 1);
}

// Puts `head` and `tail`, joined, at the front of a list that colons separate.
static void prepend(const char *variable, const char *head, const char *tail) {
  const char *old = getenv(variable);
  char *value;
  if (asprintf(&value, old && *old ? "%s%s:%s" : "%s%s", head, tail, old) < 0 ||
      setenv(variable, value, 1))
    stop("cannot set %s: %s", variable, strerror(errno));
  free(value);
}

static void export_simulator(void) {
  char *program = realpath("/proc/self/exe", NULL);
  if (!program)
    stop("cannot find this program: %s", strerror(errno));
  const char *bin = dirname(program);
  // LD_PRELOAD cannot hold a path with a space, but LD_LIBRARY_PATH can.
  prepend("LD_LIBRARY_PATH", bin, "/" SIMULATOR_FOLDER);
  prepend("LD_PRELOAD", "libamdgpu_sim.so", "");
  prepend("PATH", bin, "/" SIMULATOR_FOLDER "/path");
  // AddressSanitizer wants to be the first library, but the simulator passes its calls on.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0", "");
  free(program);
}

int main(int argc, char **argv) {
  struct option options[OPTION_COUNT + 1] = {
      [OPTION_HELP] = {"help", no_argument, NULL, OPTION_HELP},
      [OPTION_VERSION] = {"version", no_argument, NULL, OPTION_VERSION},
  };
  for (int i = 0; i < SETTING_COUNT; i++)
    options[i] = (struct option){setting_descriptions[i].option,
                                 setting_descriptions[i].placeholder != NULL, NULL, i};

  for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
    if (option == OPTION_HELP) {
      print_help();
      return 0;
    }
    if (option == OPTION_VERSION) {
      puts("amdgpu-sim " OFFRAMP_VERSION);
      return 0;
    }
    if (option >= SETTING_COUNT)
      return EXIT_USAGE;
    export_setting(option, optarg ? optarg : "1");
  }
  if (optind == argc) {
    report("no command was given; see --help");
    return EXIT_USAGE;
  }

  export_simulator();
  execvp(argv[optind], argv + optind);
  int error = errno;
  report("cannot run '%s': %s", argv[optind], strerror(error));
  return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
