#include "formats/signature.h"

#include <stdlib.h>
#include <string.h>

#define READ_ONLY "read-only"
#define POINTERS "pointers="
#define QUIET "quiet="

static bool fits_a_line(const char *name, size_t length) {
  return length && !memchr(name, '\n', length) && !memchr(name, '\t', length) &&
         !memchr(name, '\0', length);
}

bool signature_write_kernel(FILE *out, const char *name, size_t length) {
  if (!fits_a_line(name, length))
    return false;
  fprintf(out, "%.*s\n", (int)length, name);
  return true;
}

void signature_write_parameter(FILE *out, struct kernel_parameter parameter, size_t name_length) {
  fprintf(out, "\t%u %u %d", parameter.offset, parameter.size, parameter.kind);
  if (fits_a_line(parameter.name, name_length))
    fprintf(out, " %.*s", (int)name_length, parameter.name);
  if (parameter.pointers)
    fprintf(out, "\t" POINTERS "%s", parameter.pointers);
  if (parameter.quiet_unit)
    fprintf(out, "\t" QUIET "%u", parameter.quiet_unit);
  fputs(parameter.is_read_only ? "\t" READ_ONLY "\n" : "\n", out);
}

// Takes a number and the blank after it, if there is one.
static bool take_number(char **at, uint32_t *out_number) {
  if (**at < '0' || **at > '9')
    return false;
  unsigned long number = strtoul(*at, at, 10);
  *out_number = (uint32_t)number;
  *at += **at == ' ';
  return number <= INT32_MAX;
}

static void read_word(struct kernel_parameter *parameter, const char *word) {
  parameter->is_read_only |= strcmp(word, READ_ONLY) == 0;
  if (strncmp(word, POINTERS, strlen(POINTERS)) == 0)
    parameter->pointers = word + strlen(POINTERS);
  if (strlen(word) == strlen(QUIET) + 1 && strncmp(word, QUIET, strlen(QUIET)) == 0 &&
      strchr("1248", word[strlen(QUIET)]))
    parameter->quiet_unit = (uint32_t)(word[strlen(QUIET)] - '0');
}

static bool add_parameter(struct signature *kernel, char *line) {
  struct kernel_parameter *parameter = &kernel->parameters[kernel->count++];
  uint32_t kind;
  if (!take_number(&line, &parameter->offset) || !take_number(&line, &parameter->size) ||
      !take_number(&line, &kind) || parameter->offset < kernel->size)
    return false;
  parameter->kind = kind < OL_KERNEL_PARAMETER_KIND_LAST ? kind : OL_KERNEL_PARAMETER_KIND_UNKNOWN;
  parameter->name = strsep(&line, "\t");
  while (line)
    read_word(parameter, strsep(&line, "\t"));
  if (parameter->size)
    kernel->size = (size_t)parameter->offset + parameter->size;
  return true;
}

static int compare_kernels(const void *left, const void *right) {
  const struct signature *a = left, *b = right;
  return strcmp(a->kernel, b->kernel);
}

ol_result_t signatures_parse(char *text, struct signatures *out_signatures) {
  size_t lines = 1;
  for (const char *at = text; (at = strchr(at, '\n')); at++)
    lines++;
  *out_signatures = (struct signatures){text, calloc(lines, sizeof(struct signature)),
                                        calloc(lines, sizeof(struct kernel_parameter)), 0};
  if (!out_signatures->kernels || !out_signatures->parameters)
    return out_of_memory();

  struct signature *kernel = NULL;
  struct kernel_parameter *unused = out_signatures->parameters;
  for (char *line; (line = strsep(&text, "\n"));) {
    if (*line == '\t') {
      if (!kernel || !add_parameter(kernel, line + 1))
        return fail(OL_ERRC_INVALID_BINARY, "the image's list of kernel parameters is damaged");
      unused++;
    } else if (*line) {
      kernel = &out_signatures->kernels[out_signatures->count++];
      *kernel = (struct signature){.kernel = line, .parameters = unused};
    }
  }
  qsort(out_signatures->kernels, out_signatures->count, sizeof *kernel, compare_kernels);
  return OL_SUCCESS;
}

void signatures_free(struct signatures *signatures) {
  free(signatures->text);
  free(signatures->kernels);
  free(signatures->parameters);
  *signatures = (struct signatures){0};
}

const struct signature *signatures_find(const struct signatures *signatures, const char *kernel) {
  if (!signatures->count)
    return NULL;
  return bsearch(&(struct signature){.kernel = kernel}, signatures->kernels, signatures->count,
                 sizeof *signatures->kernels, compare_kernels);
}
