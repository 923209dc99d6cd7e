// Finds mistakes in records while they can still be reported by name, ahead of the C compiler.
#include "model.h"

#include <ctype.h>
#include <string.h>

#define IDENTIFIER "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool all_well = true;

static void complain(const record *item, const char *problem) {
  fprintf(stderr, "%s: error: %s: %s\n", file_of(item), name_of(item), problem);
  all_well = false;
}

static bool is_builtin(const char *name) {
  static const char all[] = " void bool char int float double size_t uintptr_t int8_t int16_t "
                            "int32_t int64_t uint8_t uint16_t uint32_t uint64_t ";
  return strstr(all, format(" %s ", name));
}

static bool is_enumerator(const record *enumeration, const char *name) {
  FOR_FIELD (etor, enumeration, "etors") {
    if (strcmp(etor_name(enumeration, etor), name) == 0)
      return true;
  }
  return false;
}

static bool is_constant(const char *name) {
  FOR_RECORDS (enumeration, "Enum") {
    if (is_enumerator(enumeration, name))
      return true;
  }
  return record_find(name, "Macro") ||
         strstr(" NULL true false sizeof SIZE_MAX UINT32_MAX ", format(" %s ", name));
}

static void check_type(const record *item, const char *type) {
  const char *base = base_type(type);
  if (!is_builtin(base) && !(ends_with(base, "_t") && record_find(base, "APIObject")))
    complain(item, format("unknown type '%s'", type));
}

static void check_error_code(const record *item, const char *code) {
  if (!is_enumerator(record_find("ol_errc_t", "Enum"), code))
    complain(item, format("unknown error code '%s'", code));
}

static void check_expression(const record *function, const char *code) {
  int depth = 0;
  for (const char *c = code; *c && depth >= 0;) {
    size_t size = strspn(c, IDENTIFIER);
    const char *word = format("%.*s", (int)size, c);
    bool is_member = (c > code && c[-1] == '.') || (c > code + 1 && strncmp(c - 2, "->", 2) == 0);
    if (size && !isdigit((unsigned char)*c) && !is_member && param_position(function, word) < 0 &&
        !is_builtin(word) && !record_find(word, "APIObject") && !is_constant(word))
      complain(function, format("'%s' in `%s` is neither a parameter nor a constant", word, code));
    depth += (*c == '(') - (*c == ')');
    c += size ? size : 1;
  }
  if (depth)
    complain(function, format("unbalanced parentheses in `%s`", code));
}

static void check_names(const record *item, const char *field) {
  FOR_FIELD (part, item, field) {
    const char *name = text(part, "name");
    if (!*name || name[strspn(name, IDENTIFIER)])
      complain(item, format("'%s' is not an identifier", name));
    FOR_FIELD (other, item, field) {
      if (other_index < part_index && strcmp(upper(text(other, "name")), upper(name)) == 0)
        complain(item, format("'%s' is named twice", name));
    }
  }
}

static void check_typed_parts(const record *item, const char *field) {
  check_names(item, field);
  FOR_FIELD (part, item, field)
    check_type(item, text(part, "type"));
}

static void check_param(const record *function, const record *param) {
  const char *name = text(param, "name");
  if (!(number(param, "flags") & (PARAM_IN | PARAM_OUT)))
    complain(function, format("'%s' is neither PARAM_IN nor PARAM_OUT", name));
  if ((number(param, "flags") & PARAM_OUT) && !pointer_depth(text(param, "type")))
    complain(function, format("'%s' is an output but not a pointer", name));
  check_expression(function, text(child(param, "range"), "end"));

  const record *tag = child(param, "type_info");
  if (!*text(tag, "enum"))
    return;
  int position = param_position(function, text(tag, "enum"));
  const record *tagger = element(json_object_get(function, "params"), (size_t)position);
  if (!number(record_find(text(tagger, "type"), "Enum"), "is_typed"))
    complain(function, format("'%s' is not a parameter with a typed enum", text(tag, "enum")));
  if (param_position(function, text(tag, "size")) < 0)
    complain(function, format("'%s' is not a parameter", text(tag, "size")));
}

static void check_function(const record *function) {
  if (strncmp(name_of(function), "ol", 2) != 0 || !isupper((unsigned char)name_of(function)[2]))
    complain(function, "a function's name is 'ol' and then a capital");
  const char *later = text(function, "llvm_23_name");
  if (*later && !record_find(later, "Function"))
    complain(function, format("there is no function '%s' for it to replace", later));
  check_typed_parts(function, "params");
  FOR_FIELD (param, function, "params")
    check_param(function, param);
  FOR_FIELD (result, function, "returns") {
    FOR_FIELD (condition, result, "conditions") {
      const char *code = condition_code(condition), *whole = json_string_value(condition);
      if (code) {
        check_error_code(function, text(result, "value"));
        check_expression(function, code);
      } else if (whole[0] == '`' && !strchr(whole + 1, '`')) {
        complain(function, format("no closing backtick in %s", whole));
      }
    }
  }
}

static void check_enum(const record *enumeration) {
  if (!length(enumeration, "etors"))
    complain(enumeration, "it has no enumerators");
  check_names(enumeration, "etors");
  long long previous = -1;
  FOR_FIELD (etor, enumeration, "etors") {
    const char *name = text(etor, "name"), *type = text(etor, "tagged_type");
    long long value = etor_value(enumeration, etor_index);
    // Lookups search by value, so the order matters.
    if (value <= previous || value >= INT32_MAX)
      complain(enumeration,
               format("'%s' is %lld, but values must rise and stay below 2^31 - 1", name, value));
    previous = value;
    if (number(enumeration, "is_typed") && !*type)
      complain(enumeration, format("'%s' has no type, though the enum is typed", name));
    if (*type)
      check_type(enumeration, type);
  }
}

bool model_check(void) {
  FOR_RECORDS (item, "APIObject") {
    if (!*text(item, "desc"))
      complain(item, "it has no description");
    const char *name = name_of(item);
    if (!record_find(name, "Function") && !record_find(name, "Macro") &&
        (strncmp(name, "ol_", 3) != 0 || !ends_with(name, "_t")))
      complain(item, "a type's name is of the form ol_*_t");
  }
  if (!all_well)
    return false;
  FOR_RECORDS (handle, "Handle") {
    if (!ends_with(name_of(handle), "_handle_t"))
      complain(handle, "a handle's name ends in _handle_t");
    check_error_code(handle, text(handle, "invalid"));
  }
  FOR_RECORDS (enumeration, "Enum")
    check_enum(enumeration);
  FOR_RECORDS (alias, "Typedef")
    check_type(alias, text(alias, "value"));
  FOR_RECORDS (structure, "Struct")
    check_typed_parts(structure, "members");
  FOR_RECORDS (callback, "FptrTypedef") {
    check_typed_parts(callback, "params");
    check_type(callback, text(callback, "return"));
  }
  FOR_RECORDS (function, "Function")
    check_function(function);
  return all_well;
}
