// offramp-info: which devices there are, why others are missing, and what is in a kernel file.
#include "base/api_types.h"
#include "formats/selector.h"
#include "info.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: offramp-info [--all] [--archs] [--json] [FILE]\n"
    "\n"
    "Lists the devices that " SELECTOR_VARIABLE " selects, and says why a backend has none.\n"
    "With a kernel FILE, lists its images, their kernels' parameters, and where they run.\n"
    "\n"
    "  --all      print every query of each device\n"
    "  --archs    print only each device's architecture, as offramp-cc takes it\n"
    "  --json     print all of that as one JSON object\n"
    "  --help     print this text\n"
    "  --version  print the version\n"
    "\n"
    "The exit status is 1 for a malformed selector or a bad FILE, and 2 for wrong usage.\n"
    "\n"
    "Examples:\n"
    "  " SELECTOR_VARIABLE "='*:gpu;!cuda:0' offramp-info\n"
    "  offramp-info --json | jq '.devices[].OL_DEVICE_INFO_ARCHITECTURE'\n"
    "  offramp-info kernels.bin\n";

struct options {
  bool is_all, is_archs, is_json;
  const char *path;
};

static void *must(void *allocation) {
  if (!allocation) {
    complain("error", "out of memory");
    exit(EXIT_FAILURE);
  }
  return allocation;
}

static void *must_allocate(size_t size) { return must(malloc(size)); }

static ol_result_t count_selected(size_t *out_count) {
  return olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 0, NULL, out_count);
}

// The runtime prints nothing itself, so each term is tried on it alone.
static const char *warn_if_idle(const struct selector_pattern *pattern, void *argument) {
  const char **last_term = (const char **)argument;
  if (*last_term == pattern->term.start)
    return NULL;
  *last_term = pattern->term.start;
  char *term = must(strndup(pattern->term.start, pattern->term.length));
  size_t count = 0;
  if (setenv(SELECTOR_VARIABLE, term + pattern->is_discard, 1) == 0 && !count_selected(&count) &&
      !count)
    complain("warning: this term matches no device", term);
  free(term);
  return NULL;
}

static void warn_about_selector(size_t selected) {
  const char *variable = getenv(SELECTOR_VARIABLE), *last_term = NULL;
  char *selector = must(strdup(variable ? variable : ""));
  selector_visit(selector, warn_if_idle, (void *)&last_term, &(struct span){0});
  if (!selected)
    complain("warning: " SELECTOR_VARIABLE " selects no device", selector);
  free(selector);
}

static ol_result_t select_devices(struct selection *out_selection) {
  ol_result_t error = count_selected(&out_selection->count);
  if (error || !out_selection->count)
    return error;
  out_selection->devices =
      (ol_device_handle_t *)must(calloc(out_selection->count, sizeof(ol_device_handle_t)));
  return olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, out_selection->count,
                              out_selection->devices, NULL);
}

static bool show(const struct options *options, const struct selection *selection) {
  bool is_sound = true;
  json_t *file = options->path ? report_file(options->path, selection, &is_sound) : NULL;
  if (options->path && !file)
    return false;
  json_t *devices = json_array();
  for (size_t i = 0; i < selection->count; i++)
    json_array_append_new(
        devices, report_device(selection->devices[i], options->is_all || options->is_json));
  json_t *report = json_pack("{so so so*}", "devices", devices, "missing_backends",
                             report_missing_backends(), "file", file);

  if (options->is_json) {
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
  } else {
    if (options->is_all)
      print_queries(report);
    else if (!file)
      print_table(report);
    if (options->is_all && file)
      putchar('\n');
    if (file)
      print_file(file);
    else
      print_missing_backends(report);
  }
  json_decref(report);
  return is_sound;
}

static bool show_archs(const struct selection *selection) {
  for (size_t i = 0; i < selection->count; i++) {
    json_t *arch = report_query(selection->devices[i], OL_DEVICE_INFO_ARCHITECTURE, NULL);
    if (json_is_string(arch))
      puts(json_string_value(arch));
    json_decref(arch);
  }
  return true;
}

static int run(const struct options *options) {
  struct selection selection = {0};
  ol_result_t error = olInit();
  if (!error)
    error = select_devices(&selection);
  if (error)
    complain("error", error->Details);
  else
    warn_about_selector(selection.count);
  bool is_well = !error && (options->is_archs ? show_archs(&selection) : show(options, &selection));
  free((void *)selection.devices);
  olShutDown();
  if (fflush(stdout) != 0 || ferror(stdout)) {
    complain("cannot write the output", strerror(errno));
    return EXIT_FAILURE;
  }
  return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
  static const struct option known[] = {
      {"all", no_argument, NULL, 'a'},     {"archs", no_argument, NULL, 'r'},
      {"json", no_argument, NULL, 'j'},    {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'v'}, {0}};
  struct options options = {0};
  int option;
  while ((option = getopt_long(argc, argv, "h", known, NULL)) == 'a' || option == 'j' ||
         option == 'r')
    *(option == 'a'   ? &options.is_all
      : option == 'j' ? &options.is_json
                      : &options.is_archs) = true;
  if (option == 'h' || option == 'v') {
    fputs(option == 'h' ? usage : "offramp-info " OFFRAMP_VERSION "\n", stdout);
    return EXIT_SUCCESS;
  }
  if (option != -1 || argc - optind > 1) {
    if (option == -1)
      complain("only one FILE can be given", argv[optind + 1]);
    fputs(usage, stderr);
    return EXIT_USAGE;
  }
  options.path = argv[optind];
  json_set_alloc_funcs(must_allocate, free);
  return run(&options);
}
