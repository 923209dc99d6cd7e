// Writes the API as data (see base/api_types.h), for traces, queries and tools.
#include "model.h"

#include <string.h>

// The entry for `type` itself, or for its elements if it is an array.
static const char *type_entry(const char *type) {
  const char *base = base_type(type);
  if (pointer_depth(type) == 1 && strcmp(base, "char") == 0)
    return "&api_type_string";
  if (pointer_depth(type) || record_find(base, "Handle") || record_find(base, "FptrTypedef"))
    return "&api_type_pointer";
  return format("&api_type_%s", base);
}

void emit_table_declarations(FILE *out) {
  static const char *const classes[] = {"Enum", "Typedef", "Struct"};
  fputs("#pragma once\n\n#include \"base/api_types.h\"\n\n", out);
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
    FOR_RECORDS (item, classes[i])
      fprintf(out, "extern const struct api_type api_type_%s;\n", name_of(item));
  }
  FOR_RECORDS (function, "Function")
    fprintf(out, "extern const struct api_function api_function_%s;\n", name_of(function));
}

static void open_type(FILE *out, const record *item, const char *kind) {
  const char *name = name_of(item);
  fprintf(out, "\nconst struct api_type api_type_%s = {\n", name);
  fprintf(out, "  .kind = %s, .name = \"%s\", .size = sizeof(%s),\n", kind, name, name);
}

static void emit_enum(FILE *out, const record *enumeration) {
  open_type(out, enumeration, "API_ENUM");
  fprintf(out, "  .count = %zu, .enumerators = (const struct api_enumerator[]){\n",
          length(enumeration, "etors"));
  FOR_FIELD (etor, enumeration, "etors") {
    const char *name = etor_name(enumeration, etor), *type = text(etor, "tagged_type");
    fprintf(out, "    {\"%s\", %s, %s, %s},\n", name, *type ? type_entry(type) : "NULL", name,
            strchr(type, '[') ? "true" : "false");
  }
  fputs("}};\n", out);
}

static void emit_typedef(FILE *out, const record *alias) {
  const char *name = name_of(alias), *value = text(alias, "value");
  const char *bits = format("%.*s_t", (int)(strlen(name) - strlen("s_t")), name);
  if (ends_with(name, "_flags_t") && record_find(bits, "Enum")) {
    open_type(out, alias, "API_FLAGS");
    fprintf(out, "  .target = &api_type_%s};\n", bits);
  } else {
    open_type(out, alias, "API_ALIAS");
    fprintf(out, "  .target = %s};\n", type_entry(value));
  }
}

static void emit_struct(FILE *out, const record *structure) {
  const char *name = name_of(structure);
  open_type(out, structure, record_find(name, "Descriptor") ? "API_DESCRIPTOR" : "API_STRUCT");
  fprintf(out, "  .count = %zu, .members = (const struct api_member[]){\n",
          length(structure, "members"));
  FOR_FIELD (member, structure, "members") {
    fprintf(out, "    {\"%s\", %s, offsetof(%s, %s)},\n", text(member, "name"),
            type_entry(text(member, "type")), name, text(member, "name"));
  }
  fputs("}};\n", out);
}

static void emit_param(FILE *out, const record *function, const record *param) {
  const char *type = text(param, "type"), *entry = type_entry(type);
  fprintf(out, "    {.name = \"%s\", .type = %s", text(param, "name"), entry);
  if (number(param, "flags") & PARAM_OUT)
    fputs(", .is_output = true", out);

  const record *tag = child(param, "type_info");
  const char *count = text(child(param, "range"), "end");
  if (*text(tag, "enum")) {
    fprintf(out, ", .tag = %d", param_position(function, text(tag, "enum")) + 1);
  } else if (pointer_depth(type) && strcmp(entry, "&api_type_pointer") == 0) {
    const char *pointee = format("%.*s", (int)(strrchr(type, '*') - type), type);
    // Only a single value is followed: an array's length may be the very thing that is wrong.
    if (!*count && (pointer_depth(pointee) || strcmp(base_type(pointee), "void") != 0))
      fprintf(out, ", .pointee = %s", type_entry(pointee));
  }
  fputs("},\n", out);
}

static void emit_function(FILE *out, const record *function) {
  fprintf(out, "\nconst struct api_function api_function_%s = {\n", name_of(function));
  fprintf(out, "  .name = \"%s\", .is_lifecycle = %lld, .count = %zu,\n", name_of(function),
          number(function, "is_lifecycle"), length(function, "params"));
  if (length(function, "params")) {
    fputs("  .params = (const struct api_param[]){\n", out);
    FOR_FIELD (param, function, "params")
      emit_param(out, function, param);
    fputs("}", out);
  }
  fputs("};\n", out);
}

void emit_tables(FILE *out) {
  fputs("#include \"api_tables.h\"\n\n#include <offload/OffloadAPI.h>\n", out);
  FOR_RECORDS (enumeration, "Enum")
    emit_enum(out, enumeration);
  FOR_RECORDS (alias, "Typedef")
    emit_typedef(out, alias);
  FOR_RECORDS (structure, "Struct")
    emit_struct(out, structure);
  FOR_RECORDS (function, "Function")
    emit_function(out, function);
}
