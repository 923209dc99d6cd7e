// The runtime's functions that a checked kernel calls, and the constants that it passes to them.
#include "host/check/check.h"

#include <stdio.h>
#include <string.h>

static struct map texts, line_indices;
static struct values lines;

// `text` starts with the name of a C type.
static LLVMTypeRef type_named(const char *text) {
  if (memchr(text, '*', strcspn(text, ",)")))
    return ir.pointer;
  return starts_with(text, "uint64_t")   ? ir.i64
         : starts_with(text, "uint32_t") ? ir.i32
         : starts_with(text, "bool")     ? ir.i1
                                         : ir.none;
}

LLVMValueRef import_function(const char *name) {
#define DESCRIBE(result, name, parameters) {#name, #result, #parameters},
  static const struct import {
    const char *name, *result, *parameters;
  } imports[] = {CHECKED_IMPORTS(DESCRIBE)};
  char symbol[64];
  snprintf(symbol, sizeof symbol, CHECKED_IMPORT_PREFIX "%s", name);
  if (named_function(symbol))
    return named_function(symbol);
  const struct import *import = imports;
  while (strcmp(import->name, name) != 0)
    import++;
  LLVMTypeRef parameters[8];
  unsigned count = 0;
  for (const char *at = import->parameters; *at != ')'; at += strcspn(at, ",)")) {
    at += strspn(at, "(, ");
    if (type_named(at) != ir.none)
      parameters[count++] = type_named(at);
  }
  LLVMValueRef function = LLVMAddFunction(
      ir.module, symbol, LLVMFunctionType(type_named(import->result), parameters, count, false));
  // The runtime defines it as it loads the image, so the linker must not miss it.
  LLVMSetLinkage(function, LLVMExternalWeakLinkage);
  add_attribute(function, "nounwind", 0);
  add_attribute(function, "nonlazybind", 0);
  return function;
}

void make_constant(LLVMValueRef function) {
  add_attribute(function, "memory", 0);
  add_attribute(function, "nounwind", 0);
  add_attribute(function, "willreturn", 0);
}

LLVMValueRef build_import(const char *name, LLVMValueRef *arguments) {
  LLVMValueRef function = import_function(name);
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
    arguments[i] = type == ir.pointer
                       ? LLVMBuildPointerCast(ir.builder, arguments[i], type, "")
                       : LLVMBuildIntCast2(ir.builder, arguments[i], type, false, "");
  }
  return build_call(function, arguments);
}

LLVMValueRef text_constant(const char *text) {
  LLVMValueRef bytes = LLVMConstStringInContext2(ir.context, text, strlen(text), false);
  LLVMValueRef variable = map_get(&texts, bytes);
  if (!variable) {
    variable = LLVMAddGlobal(ir.module, LLVMTypeOf(bytes), "");
    LLVMSetInitializer(variable, bytes);
    LLVMSetGlobalConstant(variable, true);
    LLVMSetLinkage(variable, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(variable, LLVMGlobalUnnamedAddr);
    map_put(&texts, bytes, variable);
  }
  return variable;
}

void forget_constants(void) {
  texts = line_indices = (struct map){0};
  lines = (struct values){0};
}

// clang calls a static variable of a C function "FUNCTION.NAME", and LLVM adds ".i" or ".1".
const char *variable_name(const char *symbol, bool is_static) {
  const char *name = readable_name(symbol), *dot = strchr(name, '.'), *scope = strrchr(name, ':');
  if (is_static && scope)
    name = scope + 1;
  else if (is_static && dot && !matches(dot, ".[0-9]*"))
    name = dot + 1;
  return format("%.*s", (int)strcspn(name, "."), name);
}

//===-- Lines -------------------------------------------------------------------------------===//

static const char *file_of(LLVMMetadataRef location, const char **out_folder) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
  unsigned length = 0;
  const char *text = file ? LLVMDIFileGetDirectory(file, &length) : "";
  *out_folder = format("%.*s", (int)length, length ? text : "");
  text = file ? LLVMDIFileGetFilename(file, &length) : "";
  return format("%.*s", (int)length, length ? text : "");
}

// Not in our headers, nor in the C++ library's.
static bool is_users(LLVMMetadataRef location) {
  const char *folder, *file = file_of(location, &folder);
  const char *path = *file == '/' ? file : format("%s/%s", folder, file);
  return LLVMDILocationGetLine(location) &&
         !matches(path, "*/share/offramp/* */include/c++/* */lib/clang/* /usr/include/*");
}

static uint64_t add_line(LLVMValueRef file, unsigned number) {
  LLVMValueRef line =
      LLVMConstStructInContext(ir.context, (LLVMValueRef[]){file, int64(number)}, 2, false);
  if (!map_get(&line_indices, line) && lines.count < 1 << SITE_LINE_BITS) {
    values_add(&lines, line);
    map_put(&line_indices, line, int64(lines.count - 1));
  }
  return map_get(&line_indices, line) ? LLVMConstIntGetZExtValue(map_get(&line_indices, line)) : 0;
}

struct values line_constants(void) {
  add_line(LLVMConstNull(ir.pointer), 0);
  return lines;
}

uint64_t site_of(LLVMValueRef instruction, uint64_t serial) {
  line_constants();
  LLVMMetadataRef inner = LLVMInstructionGetDebugLoc(instruction), location = inner;
  while (location && !is_users(location))
    location = LLVMDILocationGetInlinedAt(location);
  location = location ? location : inner;
  const char *folder;
  unsigned number = location ? LLVMDILocationGetLine(location) : 0;
  uint64_t line = number ? add_line(text_constant(file_of(location, &folder)), number) : 0;
  return serial << SITE_SERIAL_SHIFT | line;
}
