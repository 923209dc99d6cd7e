// offramp-tblgen: turns the API's TableGen records into one generated file.
#include "model.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

static const struct backend {
  const char *name;
  void (*emit)(FILE *out);
  const char *open_comment, *close_comment;
  const char *help;
} backends[] = {
    {"header", emit_header, "//", "", "the public header, OffloadAPI.h"},
    {"print-header", emit_print_header, "//", "", "operator<< for C++, OffloadPrint.hpp"},
    {"declarations", emit_declarations, "//", "", "the functions that the core defines"},
    {"entry-points", emit_entry_points, "//", "", "the exported functions, with validation"},
    {"table-declarations", emit_table_declarations, "//", "", "the header of the tables"},
    {"tables", emit_tables, "//", "", "names, types and sizes, for traces and queries"},
    {"exports", emit_exports, "#", "", "the linker's version script"},
    {"reference", emit_reference, "<!--", " -->", "the API reference, in Markdown"},
};
enum { BACKEND_COUNT = sizeof backends / sizeof *backends };

static void usage(FILE *out) {
  fputs("Usage: offramp-tblgen --emit=WHAT [-o FILE] [RECORDS.json]\n\nWHAT is one of:\n", out);
  for (size_t i = 0; i < BACKEND_COUNT; i++)
    fprintf(out, "  %-20s %s\n", backends[i].name, backends[i].help);
  fputs("\nExample:\n"
        "  llvm-tblgen --dump-json -I API API/OffloadAPI.td | offramp-tblgen --emit=header\n",
        out);
}

static const struct backend *find_backend(const char *name) {
  for (size_t i = 0; i < BACKEND_COUNT; i++) {
    if (strcmp(backends[i].name, name) == 0)
      return &backends[i];
  }
  fprintf(stderr, "offramp-tblgen: cannot emit '%s'\n", name);
  return NULL;
}

static bool write_file(const struct backend *backend, const char *path) {
  FILE *out = path ? fopen(path, "w") : stdout;
  if (!out)
    return false;
  fprintf(out, "%s Written by offramp-tblgen from the API's .td files. Do not edit.%s\n",
          backend->open_comment, backend->close_comment);
  backend->emit(out);
  bool written = !ferror(out);
  return fclose(out) == 0 && written;
}

int main(int argc, char **argv) {
  static const struct option options[] = {{"emit", required_argument, NULL, 'e'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
  const struct backend *backend = NULL;
  const char *output = NULL;
  int option;
  while ((option = getopt_long(argc, argv, "o:h", options, NULL)) != -1 && option != '?') {
    if (option == 'e') {
      backend = find_backend(optarg);
    } else if (option == 'o') {
      output = optarg;
    } else if (option == 'h') {
      usage(stdout);
      return 0;
    } else {
      puts("offramp-tblgen " OFFRAMP_VERSION);
      return 0;
    }
  }
  if (option != '?' && argc - optind > 1)
    fputs("offramp-tblgen: only one file of records can be given\n", stderr);
  if (option == '?' || !backend || argc - optind > 1) {
    usage(stderr);
    return 2;
  }
  if (!model_load(optind < argc ? argv[optind] : "-") || !model_check())
    return 1;
  if (!write_file(backend, output)) {
    fprintf(stderr, "offramp-tblgen: %s: %s\n", output ? output : "stdout", strerror(errno));
    return 1;
  }
  return 0;
}
