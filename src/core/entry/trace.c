#include "core/entry/trace.h"

#include "api_tables.h"

#include <stdlib.h>

void trace_begin(const struct api_function *function) {
  fprintf(stderr, "---> %s", function->name);
}

static void print_pointee(FILE *out, const struct api_function *function,
                          const void *const *arguments, const struct api_param *param,
                          const void *pointer) {
  const struct api_type *type = param->pointee;
  if (param->tag) {
    const struct api_type *names = function->params[param->tag - 1].type;
    const struct api_enumerator *name =
        api_enumerator_find(names, api_read_number(names, arguments[param->tag - 1]));
    if (name->is_array && name->type->kind != API_CHAR)
      return;
    type = name->type;
  }
  fputs(" (", out);
  if (type->kind == API_CHAR)
    print_escaped(out, pointer);
  else
    api_print(out, type, pointer);
  fputc(')', out);
}

static void print_call(FILE *out, const struct api_function *function, const void *const *arguments,
                       ol_result_t result) {
  fputc('(', out);
  for (size_t i = 0; i < function->count; i++) {
    const struct api_param *param = &function->params[i];
    fprintf(out, "%s.%s = ", i ? ", " : "", param->name);
    api_print(out, param->type, arguments[i]);
    // A call that failed has not written its outputs.
    if ((param->pointee || param->tag) && !(param->is_output && result)) {
      const void *pointer = *(const void *const *)arguments[i];
      if (pointer)
        print_pointee(out, function, arguments, param, pointer);
    }
  }
  if (!result) {
    fputs(")-> OL_SUCCESS\n", out);
    return;
  }
  fputs(")-> ", out);
  api_print(out, &api_type_ol_errc_t, &result->Code);
  fputs("\n     *Error Details* ", out);
  print_escaped(out, result->Details);
  fputs(" \n", out);
}

void trace_end(const struct api_function *function, const void *const *arguments,
               ol_result_t result) {
  // One write, so that threads do not mix their lines.
  char *line = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&line, &size);
  print_call(out ? out : stderr, function, arguments, result);
  if (out && fclose(out) == 0 && line)
    fwrite(line, 1, size, stderr);
  free(line);
}
