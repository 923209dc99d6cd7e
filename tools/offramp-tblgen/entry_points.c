// Writes the exported functions, the declarations of what they call, and the version script.
#include "model.h"

#include <stdlib.h>
#include <string.h>

static const record *handle_of(const record *param) {
  return record_find(text(param, "type"), "Handle");
}

static const char *quote(const char *string) {
  json_t *value = json_string(string);
  char *quoted = json_dumps(value, JSON_ENCODE_ANY);
  const char *kept = format("%s", quoted);
  free(quoted);
  json_decref(value);
  return kept;
}

void emit_declarations(FILE *out) {
  fputs("#pragma once\n\n#include <offload/OffloadAPI.h>\n\n", out);
  FOR_RECORDS (handle, "Handle")
    fprintf(out, "struct %s;\n", object_name(name_of(handle)));
  fputs("\nenum object_kind {\n  OBJECT_NONE,\n", out);
  FOR_RECORDS (handle, "Handle")
    fprintf(out, "  OBJECT_%s,\n", upper(object_name(name_of(handle))));
  fputs("};\n\n// Initialises a table with each kind's name and its code for a bad handle.\n"
        "#define OBJECT_KINDS {{0}",
        out);
  FOR_RECORDS (handle, "Handle")
    fprintf(out, ", {\"%s\", %s}", object_name(name_of(handle)), text(handle, "invalid"));
  fputs("}\n\n", out);

  FOR_RECORDS (function, "Function") {
    fprintf(out, "ol_result_t api_%s(%s", snake_name(function),
            length(function, "params") ? "" : "void");
    FOR_FIELD (param, function, "params") {
      const char *type = text(param, "type");
      fprintf(out, "%s%s", param_index ? ", " : "",
              handle_of(param) ? format("struct %s *", object_name(type)) : declare(type, ""));
    }
    fputs(");\n", out);
  }
}

static void emit_check(FILE *out, const char *condition, const char *code) {
  fprintf(out, "    if (%s)\n      return call_invalid(%s, %s);\n", condition, code,
          quote(condition));
}

static void emit_null_checks(FILE *out, const record *function, bool handles) {
  FOR_FIELD (param, function, "params") {
    if (null_error(param) && handles == !!handle_of(param))
      emit_check(out, format("NULL == %s", text(param, "name")), null_error(param));
  }
}

// The part of a call between its beginning and its end: validate, resolve handles, call the core.
static void emit_run(FILE *out, const record *function) {
  fprintf(out, "\nstatic ol_result_t run_%s(%s) {\n", snake_name(function),
          parameter_list(function, NULL));
  fputs("  if (call_validates()) {\n", out);
  FOR_FIELD (result, function, "returns") {
    FOR_FIELD (condition, result, "conditions") {
      if (condition_code(condition))
        emit_check(out, condition_code(condition), text(result, "value"));
    }
  }
  emit_null_checks(out, function, true);
  emit_null_checks(out, function, false);
  fputs("  }\n  ol_result_t result = OL_SUCCESS;\n", out);

  const char *arguments = "";
  FOR_FIELD (param, function, "params") {
    const char *name = text(param, "name"), *type = text(param, "type");
    if (record_find(type, "Enum"))
      fprintf(out, "  if (!result)\n    result = call_check_enum(&api_type_%s, %s, \"%s\");\n",
              type, name, name);
    if (handle_of(param)) {
      fprintf(out, "  void *the_%s = NULL;\n  if (!result%s)\n", name,
              null_error(param) ? "" : format(" && %s", name));
      fprintf(out, "    result = object_acquire(%s, OBJECT_%s, \"%s\", &the_%s);\n", name,
              upper(object_name(type)), name, name);
    }
    arguments = format("%s%s%s%s", arguments, param_index ? ", " : "",
                       handle_of(param) ? "the_" : "", name);
  }
  fprintf(out, "  if (!result)\n    result = api_%s(%s);\n", snake_name(function), arguments);
  FOR_FIELD (param, function, "params") {
    if (handle_of(param))
      fprintf(out, "  object_release(the_%s);\n", text(param, "name"));
  }
  fputs("  return result;\n}\n", out);
}

static void emit_entry_point(FILE *out, const record *function) {
  const char *name = name_of(function), *snake = snake_name(function);
  const char *arguments = "", *addresses = "";
  FOR_FIELD (param, function, "params") {
    arguments = format("%s%s%s", arguments, param_index ? ", " : "", text(param, "name"));
    addresses = format("%s&%s, ", addresses, text(param, "name"));
  }
  const char *comma = *arguments ? ", " : "";
  const char *located = parameter_list(function, "ol_code_location_t *CodeLocation");

  emit_run(out, function);
  fprintf(out,
          "\nstatic inline ol_result_t enter_%s(%s) {\n"
          "  struct call call;\n"
          "  ol_result_t result = call_begin(&call, &api_function_%s, CodeLocation);\n"
          "  if (!result)\n    result = run_%s(%s);\n"
          "  if (call.is_watched)\n"
          "    result = call_report(&call, (const void *[]){%sNULL}, result);\n"
          "  call_end(&call);\n  return result;\n}\n",
          snake, located, name, snake, arguments, addresses);
  fprintf(out, "\nEXPORT ol_result_t %s(%s) {\n  return enter_%s(%s%sNULL);\n}\n", name,
          parameter_list(function, NULL), snake, arguments, comma);
  fprintf(out,
          "\nEXPORT ol_result_t %sWithCodeLoc(%s) {\n  return enter_%s(%s%sCodeLocation);\n}\n",
          name, located, snake, arguments, comma);
}

void emit_entry_points(FILE *out) {
  fputs("#include \"api_tables.h\"\n#include \"core/entry/call.h\"\n#include "
        "\"core/object/object.h\"\n\n"
        "#define EXPORT __attribute__((visibility(\"default\")))\n",
        out);
  FOR_RECORDS (function, "Function")
    emit_entry_point(out, function);
}

void emit_exports(FILE *out) {
  json_t *versions = json_object();
  FOR_RECORDS (function, "Function")
    json_object_set_new(versions, text(function, "version"), json_null());
  const char *version, *hide = "  local:\n    *;\n";
  json_t *unused;
  json_object_foreach (versions, version, unused) {
    fprintf(out, "%s {\n  global:\n", version);
    FOR_RECORDS (function, "Function") {
      if (strcmp(text(function, "version"), version) == 0)
        fprintf(out, "    %s;\n    %sWithCodeLoc;\n", name_of(function), name_of(function));
    }
    fprintf(out, "%s};\n", hide);
    hide = "";
  }
  json_decref(versions);
}
