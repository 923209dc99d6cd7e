// Writes OffloadPrint.hpp.
#include "model.h"

static const char preamble[] =
    "// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception\n"
    "// operator<< for the API's enums, results, structs and argument lists. It takes any stream\n"
    "// that has `write`, such as a std::ostream or an llvm::raw_ostream.\n"
    "#pragma once\n\n#include \"OffloadAPI.h\"\n\n"
    "#if __has_include(<llvm/Support/raw_ostream.h>)\n"
    "#include <llvm/Support/raw_ostream.h>\n#endif\n\n"
    "#define OL_PRINTER(Type) \\\n"
    "  template <class Stream> \\\n"
    "  auto operator<<(Stream &Out, Type Value) -> decltype((void)Out.write(\"\", 0), Out)\n\n"
    "template <class Stream, class T> void printPtr(Stream &Out, T *Pointer) {\n"
    "  if (Pointer)\n    Out << (const void *)Pointer;\n  else\n    Out << \"nullptr\";\n}\n"
    "template <class Stream> void printPtr(Stream &Out, const char *Text) {\n"
    "  Out << (Text ? Text : \"nullptr\");\n}\n";

static void open_printer(FILE *out, const char *type) {
  fprintf(out, "\nOL_PRINTER(%s) {\n", type);
}

static void close_printer(FILE *out) { fputs("  return Out;\n}\n", out); }

static void emit_enum(FILE *out, const record *enumeration) {
  open_printer(out, name_of(enumeration));
  fputs("  switch (Value) {\n", out);
  FOR_FIELD (etor, enumeration, "etors") {
    const char *name = etor_name(enumeration, etor);
    fprintf(out, "  case %s:\n    Out << \"%s\";\n    break;\n", name, name);
  }
  fputs("  default:\n    Out << \"unknown enumerator \" << (long)Value;\n  }\n", out);
  close_printer(out);
}

// `access` is what comes before a part's name, in the expression for its value.
static void emit_parts(FILE *out, const record *item, const char *field, const char *access) {
  FOR_FIELD (part, item, field) {
    const char *name = text(part, "name"), *type = text(part, "type");
    bool is_pointer =
        pointer_depth(type) || record_find(type, "Handle") || record_find(type, "FptrTypedef");
    fprintf(out, "  Out << \"%s.%s = \";\n", part_index ? ", " : "", name);
    fprintf(out, is_pointer ? "  printPtr(Out, %s%s);\n" : "  Out << %s%s;\n", access, name);
  }
}

// A struct is printed after those that are its members.
static void emit_struct(FILE *out, record *structure) {
  if (!structure || number(structure, "!emitted"))
    return;
  json_object_set_new(structure, "!emitted", json_integer(1));
  FOR_FIELD (member, structure, "members")
    emit_struct(out, record_find(text(member, "type"), "Struct"));
  open_printer(out, format("const %s &", name_of(structure)));
  fprintf(out, "  Out << \"(struct %s){\";\n", name_of(structure));
  emit_parts(out, structure, "members", "Value.");
  fputs("  Out << \"}\";\n", out);
  close_printer(out);
}

void emit_print_header(FILE *out) {
  fputs(preamble, out);
  FOR_RECORDS (enumeration, "Enum")
    emit_enum(out, enumeration);
  open_printer(out, "ol_result_t");
  fputs("  if (Value)\n    Out << Value->Code;\n  else\n    Out << \"OL_SUCCESS\";\n", out);
  close_printer(out);
  FOR_RECORDS (structure, "Struct")
    emit_struct(out, structure);
  FOR_RECORDS (function, "Function") {
    if (!length(function, "params"))
      continue;
    bool is_replaced = replacement_of(function);
    fputs(is_replaced ? "\n#if OFFRAMP_LLVM_API < 23" : "", out);
    open_printer(out, format("const ol_%s_params_t *", snake_name(function)));
    emit_parts(out, function, "params", "*Value->p");
    close_printer(out);
    fputs(is_replaced ? "#endif\n" : "", out);
  }
  fputs("\n#undef OL_PRINTER\n", out);
}
