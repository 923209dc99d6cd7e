// Writes OffloadAPI.h.
#include "model.h"

#include <string.h>

enum { COMMENT_WIDTH = 100 };

// Writes `prose` as `///` lines that start with `indent`; `lead` opens the first of them.
static void comment(FILE *out, const char *indent, const char *lead, const char *prose) {
  int column = fprintf(out, "%s///%s", indent, lead);
  for (prose += strspn(prose, " \n"); *prose; prose += strspn(prose, " \n")) {
    int size = (int)strcspn(prose, " \n");
    if (column + 1 + size > COMMENT_WIDTH)
      column = fprintf(out, "\n%s///%*s", indent, (int)strlen(lead), "") - 1;
    column += fprintf(out, " %.*s", size, prose);
    prose += size;
  }
  fputc('\n', out);
}

static void introduce(FILE *out, const record *item) {
  fputc('\n', out);
  comment(out, "", "", text(item, "desc"));
  FOR_FIELD (detail, item, "details")
    comment(out, "", " -", json_string_value(detail));
  FOR_FIELD (param, item, "params")
    comment(out, "", format(" @param %s", text(param, "name")), text(param, "desc"));
}

static void emit_macro(FILE *out, const record *macro) {
  const char *name = name_of(macro), *condition = text(macro, "condition");
  introduce(out, macro);
  fprintf(out, "#ifndef %s\n", name);
  if (*condition)
    fprintf(out, "#if %s\n", condition);
  fprintf(out, "#define %s %s\n", name, text(macro, "value"));
  if (*condition)
    fprintf(out, "#else\n#define %s %s\n#endif\n", name, text(macro, "alt_value"));
  fputs("#endif\n", out);
}

static void emit_enum(FILE *out, const record *enumeration) {
  const char *prefix = etor_prefix(enumeration);
  introduce(out, enumeration);
  fprintf(out, "typedef enum %s {\n", name_of(enumeration));
  FOR_FIELD (etor, enumeration, "etors") {
    const char *type = text(etor, "tagged_type");
    comment(out, "  ", *type ? format(" [%s]", type) : "", text(etor, "desc"));
    fprintf(out, "  %s = %lld,\n", etor_name(enumeration, etor),
            etor_value(enumeration, etor_index));
  }
  if (enum_last(enumeration) >= 0)
    fprintf(out, "  %s_LAST = %lld,\n", prefix, enum_last(enumeration));
  fprintf(out, "  %s_FORCE_UINT32 = 0x7fffffff\n} %s;\n", prefix, name_of(enumeration));
}

// Writes a struct or a callback type once, after those that it uses.
static void emit_compound(FILE *out, const char *name) {
  record *structure = record_find(name, "Struct");
  record *item = structure ? structure : record_find(name, "FptrTypedef");
  if (!item || number(item, "!emitted"))
    return;
  json_object_set_new(item, "!emitted", json_integer(1));
  FOR_FIELD (part, item, structure ? "members" : "params")
    emit_compound(out, base_type(text(part, "type")));

  introduce(out, item);
  if (!structure) {
    fprintf(out, "typedef %s (*%s)(%s);\n", text(item, "return"), name, parameter_list(item, NULL));
    return;
  }
  fprintf(out, "typedef struct %s {\n", name);
  FOR_FIELD (member, item, "members") {
    comment(out, "  ", "", text(member, "desc"));
    fprintf(out, "  %s;\n", declare(text(member, "type"), text(member, "name")));
  }
  fprintf(out, "} %s;\n", name);
}

static void emit_function(FILE *out, const record *function) {
  const char *name = name_of(function);
  introduce(out, function);
  FOR_FIELD (result, function, "returns") {
    FOR_FIELD (condition, result, "conditions")
      comment(out, "", format(" @retval %s", text(result, "value")), json_string_value(condition));
  }
  fprintf(out, "OL_APIEXPORT ol_result_t OL_APICALL %s(%s);\n", name,
          parameter_list(function, NULL));
  fprintf(out, "/// `%s`, told where it is called from.\n", name);
  fprintf(out, "OL_APIEXPORT ol_result_t OL_APICALL %sWithCodeLoc(%s);\n", name,
          parameter_list(function, "ol_code_location_t *CodeLocation"));
  if (!length(function, "params"))
    return;

  fprintf(out, "/// Pointers to the arguments of `%s`.\n", name);
  fprintf(out, "typedef struct ol_%s_params_t {\n", snake_name(function));
  FOR_FIELD (param, function, "params")
    fprintf(out, "  %s;\n", declare(text(param, "type"), format("*p%s", text(param, "name"))));
  fprintf(out, "} ol_%s_params_t;\n", snake_name(function));
}

// With the API of LLVM 23, the name of `function` stands for `later`.
static void emit_either_function(FILE *out, const record *function, const record *later) {
  const char *name = name_of(function), *later_name = name_of(later);
  fputs("\n#if OFFRAMP_LLVM_API < 23", out);
  emit_function(out, function);
  fprintf(out, "#else\n#define %s %s\n#define %sWithCodeLoc %sWithCodeLoc\n", name, later_name,
          name, later_name);
  fprintf(out, "#define ol_%s_params_t ol_%s_params_t\n#endif\n", snake_name(function),
          snake_name(later));
}

void emit_header(FILE *out) {
  fputs("// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception\n"
        "#pragma once\n\n"
        "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
        "/// The release of LLVM whose names and signatures this header has: 22 or 23.\n"
        "#ifndef OFFRAMP_LLVM_API\n#define OFFRAMP_LLVM_API 22\n#endif\n"
        "#if OFFRAMP_LLVM_API != 22 && OFFRAMP_LLVM_API != 23\n"
        "#error \"OFFRAMP_LLVM_API must be 22 or 23\"\n#endif\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
        out);
  FOR_RECORDS (macro, "Macro")
    emit_macro(out, macro);
  FOR_RECORDS (handle, "Handle") {
    introduce(out, handle);
    fprintf(out, "typedef struct ol_%s_impl_t *%s;\n", object_name(name_of(handle)),
            name_of(handle));
  }
  FOR_RECORDS (enumeration, "Enum")
    emit_enum(out, enumeration);
  FOR_RECORDS (alias, "Typedef") {
    introduce(out, alias);
    fprintf(out, "typedef %s;\n", declare(text(alias, "value"), name_of(alias)));
  }
  FOR_RECORDS (item, "APIObject")
    emit_compound(out, name_of(item));
  FOR_RECORDS (function, "Function") {
    if (replacement_of(function))
      emit_either_function(out, function, replacement_of(function));
    else
      emit_function(out, function);
  }
  fputs("\n#ifdef __cplusplus\n}\n#endif\n", out);
}
