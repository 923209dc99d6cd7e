// Writes the API reference, in Markdown, with one part for each .td file.
#include "model.h"

#include <string.h>

// A bar would end a table's cell, also between backticks.
static const char *cell(const char *prose) {
  const char *bar = strchr(prose, '|');
  return bar ? format("%.*s\\|%s", (int)(bar - prose), prose, cell(bar + 1)) : prose;
}

static void emit_params(FILE *out, const record *item) {
  if (length(item, "params"))
    fputs("\n| Parameter | Meaning |\n| --- | --- |\n", out);
  FOR_FIELD (param, item, "params")
    fprintf(out, "| `%s` | %s |\n", text(param, "name"), cell(text(param, "desc")));
}

static void emit_function(FILE *out, const record *function) {
  fprintf(out, "\n```c\nol_result_t %s(%s);\n```\n", name_of(function),
          parameter_list(function, NULL));
  FOR_FIELD (detail, function, "details")
    fprintf(out, "%s- %s\n", detail_index ? "" : "\n", json_string_value(detail));
  emit_params(out, function);

  const char *rows = "";
  FOR_FIELD (result, function, "returns") {
    FOR_FIELD (condition, result, "conditions")
      rows = format("%s| `%s` | %s |\n", rows, text(result, "value"),
                    cell(json_string_value(condition)));
  }
  FOR_FIELD (param, function, "params") {
    if (null_error(param))
      rows = format("%s| `%s` | `NULL == %s` |\n", rows, null_error(param), text(param, "name"));
  }
  if (*rows)
    fprintf(out, "\n| Error | When |\n| --- | --- |\n%s", rows);
  if (*text(function, "llvm_23_name"))
    fprintf(out, "\nWith `-DOFFRAMP_LLVM_API=23`, `%s` names this function.\n",
            text(function, "llvm_23_name"));
  fprintf(out, "\nSymbol version `%s`.\n", text(function, "version"));
}

static void emit_enum(FILE *out, const record *enumeration) {
  fputs("\n| Enumerator | Value | Meaning |\n| --- | --- | --- |\n", out);
  FOR_FIELD (etor, enumeration, "etors") {
    const char *type = text(etor, "tagged_type");
    fprintf(out, "| `%s` | %lld | %s%s |\n", etor_name(enumeration, etor),
            etor_value(enumeration, etor_index), *type ? format("`%s`: ", type) : "",
            cell(text(etor, "desc")));
  }
}

static void emit_item(FILE *out, const record *item) {
  const char *name = name_of(item);
  fprintf(out, "\n### %s\n\n%s\n", name, text(item, "desc"));
  if (record_find(name, "Function")) {
    emit_function(out, item);
  } else if (record_find(name, "Enum")) {
    emit_enum(out, item);
  } else if (record_find(name, "Struct")) {
    fputs("\n| Member | Meaning |\n| --- | --- |\n", out);
    FOR_FIELD (member, item, "members") {
      fprintf(out, "| `%s` | %s |\n", declare(text(member, "type"), text(member, "name")),
              cell(text(member, "desc")));
    }
  } else if (record_find(name, "FptrTypedef")) {
    fprintf(out, "\n```c\ntypedef %s (*%s)(%s);\n```\n", text(item, "return"), name,
            parameter_list(item, NULL));
    emit_params(out, item);
  } else if (record_find(name, "Handle")) {
    fprintf(out, "\nOne that is not live gives `%s`.\n", text(item, "invalid"));
  } else if (!*text(item, "condition")) {
    fprintf(out, "\nDefined as `%s`.\n", text(item, "value"));
  }
}

void emit_reference(FILE *out) {
  fputs("# API reference\n\n"
        "Every function has a twin whose name ends in `WithCodeLoc`, with an\n"
        "`ol_code_location_t *` as its last parameter. Outside `olInit` and `olShutDown` a call\n"
        "gives `OL_ERRC_UNINITIALIZED`, and an unknown enumerator gives\n"
        "`OL_ERRC_INVALID_ENUMERATION`. Functions of symbol version `VERS1.0` are LLVM 22.1's.\n",
        out);
  const char *part = "";
  FOR_RECORDS (item, "APIObject") {
    if (strcmp(file_of(item), part) != 0) {
      part = file_of(item);
      fprintf(out, "\n## %.*s\n", (int)strcspn(part, "."), part);
    }
    emit_item(out, item);
  }
}
