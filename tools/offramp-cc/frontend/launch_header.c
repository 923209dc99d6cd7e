// --emit-header: a launch function for each kernel, whose parameters have the kernel's own types.
// The types come from debug information. Typedefs are resolved, so the header needs the user's
// headers only for structs that are passed by value and for those that have no tag.
#include "frontend/debug_types.h"
#include "frontend/frontend.h"
#include "frontend/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DETAILS = 3 }; // with which a kernel can be named

struct speller {
  LLVMContextRef context;
  const char *source;  // its real path
  struct words *lines; // that the header needs ahead of its functions
  bool needs_cxx;
  struct words names[DETAILS]; // of all the source's kernels
};

static bool add_once(struct words *list, const char *text) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->at[i], text) == 0)
      return false;
  words_append(list, text);
  return true;
}

static const char *real_path(const char *path) {
  char *resolved = realpath(path, NULL);
  const char *kept = format("%s", resolved ? resolved : path);
  free(resolved);
  return kept;
}

static const char *name_in(const struct speller *speller, LLVMMetadataRef node) {
  LLVMMetadataRef name = part_of(speller->context, node, NAME_OF_SCOPE);
  unsigned length = 0;
  const char *text =
      name ? LLVMGetMDString(LLVMMetadataAsValue(speller->context, name), &length) : "";
  return format("%.*s", (int)length, text);
}

// With its namespaces and classes, or NULL if code elsewhere cannot name it.
static const char *full_name(const struct speller *speller, LLVMMetadataRef node) {
  const char *name = name_in(speller, node);
  LLVMMetadataRef scope = part_of(speller->context, node, SCOPE_OF_TYPE);
  LLVMMetadataKind kind = scope ? LLVMGetMetadataKind(scope) : LLVMDIFileMetadataKind;
  if (!*name || kind == LLVMDIFileMetadataKind || kind == LLVMDICompileUnitMetadataKind)
    return *name ? name : NULL;
  bool is_named = kind == LLVMDINamespaceMetadataKind || kind == LLVMDICompositeTypeMetadataKind;
  const char *outer = is_named ? full_name(speller, scope) : NULL;
  return outer ? format("%s::%s", outer, name) : NULL;
}

// Includes the header that declares a type. False if the kernels' source declares it itself.
static bool include_declaration(struct speller *speller, LLVMMetadataRef type) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(type);
  if (!file)
    return false;
  unsigned length, folder_length;
  const char *name = LLVMDIFileGetFilename(file, &length);
  const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
  const char *path = format("%.*s", (int)length, name);
  path = real_path(*path == '/' ? path : format("%.*s/%s", (int)folder_length, folder, path));
  // This one is only a part of the headers for both 16-bit types.
  if (matches(path, "*/__offramp/short_real.h"))
    path = real_path(resource("cuda/include/cuda_bf16.h"));
  if (strcmp(path, speller->source) == 0 || strpbrk(path, "\"\n") || access(path, R_OK) != 0)
    return false;
  add_once(speller->lines, format("#include \"%s\"", path));
  return true;
}

static LLVMMetadataRef base_of(const struct speller *speller, LLVMMetadataRef type) {
  return part_of(speller->context, type, BASE_OF_TYPE);
}

static uint64_t size_of(const struct speller *speller, LLVMMetadataRef type) {
  while (type && !LLVMDITypeGetSizeInBits(type))
    type = base_of(speller, type);
  return type ? LLVMDITypeGetSizeInBits(type) / 8 : 0;
}

static const char *spell_base(const struct speller *speller, LLVMMetadataRef type) {
  const char *name = name_in(speller, type);
  uint64_t size = size_of(speller, type);
  if (matches(name, "complex"))
    return size == 4 ? "_Complex _Float16" : size == 8 ? "_Complex float" : "_Complex double";
  if (strstr(name, "_BitInt") && !strchr(name, '('))
    return NULL;
  return matches(name, "_Bool") ? "bool" : name;
}

// `named` is the record, or a typedef of it. A pointer needs no more than a plain tag.
static const char *spell_record(struct speller *speller, LLVMMetadataRef named, bool is_target) {
  const char *name = full_name(speller, named);
  if (!name)
    return NULL;
  unsigned tag = LLVMGetDINodeTag(named);
  bool is_plain = !strpbrk(name, ":<") && tag != TAG_CLASS;
  if (is_plain && tag != TAG_TYPEDEF)
    name = format("%s %s", tag == TAG_UNION ? "union" : tag == TAG_ENUM ? "enum" : "struct", name);
  if (is_plain && is_target && (tag == TAG_STRUCT || tag == TAG_UNION))
    add_once(speller->lines, format("%s;", name));
  else if (!include_declaration(speller, named))
    return NULL;
  speller->needs_cxx |= !is_plain;
  return name;
}

static bool is_untagged_record(const struct speller *speller, LLVMMetadataRef type) {
  unsigned tag = type ? LLVMGetDINodeTag(type) : 0;
  return (tag == TAG_STRUCT || tag == TAG_UNION || tag == TAG_CLASS || tag == TAG_ENUM) &&
         !*name_in(speller, type);
}

static const char *spell(struct speller *speller, LLVMMetadataRef type, bool is_target);

static const char *spell_pointer(struct speller *speller, LLVMMetadataRef type) {
  const char *target = spell(speller, base_of(speller, type), true);
  return format("%s *", target ? target : "void");
}

static const char *spell_array(struct speller *speller, LLVMMetadataRef type) {
  LLVMMetadataRef sides = part_of(speller->context, type, MEMBERS_OF_TYPE);
  const char *element = spell(speller, base_of(speller, type), false);
  uint64_t size = LLVMDITypeGetSizeInBits(type) / 8,
           each = size_of(speller, base_of(speller, type));
  if (!element || !size || !each || part_of(speller->context, sides, 1))
    return NULL;
  if (LLVMDITypeGetFlags(type) & LLVMDIFlagVector)
    return format("__typeof__(%s __attribute__((vector_size(%lu))))", element, size);
  return format("__typeof__(%s[%lu])", element, size / each);
}

// How a program writes a type, or NULL if it cannot. `is_target` if a pointer leads to it.
static const char *spell(struct speller *speller, LLVMMetadataRef type, bool is_target) {
  if (!type)
    return "void";
  LLVMMetadataRef base = base_of(speller, type);
  const char *name = NULL;
  switch (LLVMGetDINodeTag(type)) {
  case TAG_BASE:
    return spell_base(speller, type);
  case TAG_POINTER:
  case TAG_REFERENCE:
  case TAG_RVALUE_REFERENCE:
    return spell_pointer(speller, type);
  case TAG_CONST:
    name = spell(speller, base, is_target);
    return is_target ? format("%s const", name ? name : "void") : name;
  case TAG_VOLATILE:
  case TAG_RESTRICT:
  case TAG_ATOMIC:
    return spell(speller, base, is_target);
  case TAG_TYPEDEF:
    if (is_untagged_record(speller, base))
      name = spell_record(speller, type, is_target);
    return name ? name : spell(speller, base, is_target);
  case TAG_ENUM:
    name = spell_record(speller, type, is_target);
    return name || !base ? name : spell(speller, base, is_target);
  case TAG_STRUCT:
  case TAG_CLASS:
  case TAG_UNION:
    return spell_record(speller, type, is_target);
  case TAG_ARRAY:
    return spell_array(speller, type);
  default:
    return NULL;
  }
}

static const char *identifier(const char *name) {
  char *copy = (char *)format("%s", name);
  for (char *at = copy; *at; at++)
    *at = (char)(is_word_character(*at) ? *at : '_');
  return copy;
}

// "void ns::sum<float, 4>(float *)" gives sum, ns_sum_float_4 and ns_sum_float_4_float, by
// `detail`.
static const char *spelled_name(LLVMValueRef kernel, int detail) {
  const char *name = readable_name(name_of(kernel));
  static const char unnamed[] = "(anonymous namespace)::";
  char *text = allocate(strlen(name) + 1), *end = text;
  int angles = 0;
  for (name += starts_with(name, "void ") ? strlen("void ") : 0; *name; name++) {
    if (starts_with(name, unnamed))
      name += strlen(unnamed) - 1;
    else if ((*name == '<' && detail < 1) || (*name == '(' && !angles && detail < 2))
      break;
    else if (*name == ':' && detail < 1)
      end = text;
    else if (is_word_character(*name))
      *end++ = *name;
    else if (end > text && end[-1] != '_')
      *end++ = '_';
    angles += (*name == '<') - (*name == '>');
  }
  return format("%.*s", (int)(end - text) - (detail && end > text && end[-1] == '_'), text);
}

// The shortest that neither another kernel of the source nor an earlier function has.
static const char *launch_name(const struct speller *speller, struct launch_header *header,
                               LLVMValueRef kernel) {
  for (int detail = 0; detail < DETAILS && starts_with(name_of(kernel), "_Z"); detail++) {
    const char *name = spelled_name(kernel, detail);
    size_t count = 0;
    for (size_t i = 0; i < speller->names[detail].count; i++)
      count += strcmp(speller->names[detail].at[i], name) == 0;
    if (count == 1 && add_once(&header->names, name))
      return name;
  }
  add_once(&header->names, identifier(name_of(kernel)));
  return identifier(name_of(kernel));
}

#define LEADING                                                                                    \
  "\n    ol_queue_handle_t queue, ol_device_handle_t device, ol_symbol_handle_t kernel,\n"         \
  "    const ol_kernel_launch_size_args_t *shape"

// A CUDA source is taken as it is, so there the kernel only goes without its functions.
static bool refuse_parameter(const struct speller *speller, LLVMValueRef kernel, unsigned index) {
  const char *message =
      format("the header cannot name the type of parameter %u of kernel '%s'; declare the type in "
             "a header that the program can include",
             index + 1, readable_name(name_of(kernel)));
  if (!matches(speller->source, CUDA_SOURCES))
    return report_error("%s", message);
  report_warning("%s", message);
  return true;
}

static bool add_functions(struct speller *speller, struct launch_header *header,
                          LLVMValueRef kernel, LLVMValueRef described) {
  const char *declared = "", *passed = "", *addresses = "", *sizes = "";
  unsigned count = LLVMCountParams(kernel);
  speller->needs_cxx = false;
  for (unsigned i = 0; i < count; i++) {
    LLVMMetadataRef known = described ? parameter_type(described, i) : NULL;
    const char *type = known ? spell(speller, known, false) : NULL;
    if (!type)
      return refuse_parameter(speller, kernel, i);
    // The ending keeps a name apart from keywords, from macros and from our own parameters.
    const char *name = parameter_name(kernel, i);
    name = *name ? format("%s_", identifier(name)) : format("argument%u", i);
    declared = format("%s,\n    %s%s%s", declared, type, matches(type, "*\\*") ? "" : " ", name);
    passed = format("%s, %s", passed, name);
    addresses = format("%s(void *)&%s, ", addresses, name);
    sizes = format("%ssizeof %s, ", sizes, name);
  }
  const char *name = launch_name(speller, header, kernel);
  const char *text = format(
      "static inline ol_result_t launch_%s_with_properties(" LEADING
      ", const ol_kernel_launch_prop_t *properties%s) {\n"
      "  void *values[] = {%sNULL};\n  const size_t sizes[] = {%s0}; // NOLINT\n"
      "  return olLaunchKernelWithArgArray(queue, device, kernel, shape, properties, %u, values, "
      "sizes);\n}\n\n"
      "static inline ol_result_t launch_%s(" LEADING "%s) {\n"
      "  return launch_%s_with_properties(queue, device, kernel, shape, NULL%s);\n}\n",
      name, declared, addresses, sizes, count, name, declared, name, passed);
  words_append(&header->functions,
               speller->needs_cxx ? format("#ifdef __cplusplus\n%s#endif\n", text) : text);
  return true;
}

bool launch_header_add(struct launch_header *header, const char *source, LLVMModuleRef module,
                       LLVMModuleRef described) {
  struct speller speller = {.context = LLVMGetModuleContext(module),
                            .source = real_path(source),
                            .lines = &header->lines};
  FOR_FUNCTIONS (kernel, module)
    for (int detail = 0; is_kernel(kernel) && detail < DETAILS; detail++)
      words_append(&speller.names[detail], spelled_name(kernel, detail));
  bool is_whole = true;
  // Sources may share a template's instance, and a target may be read twice.
  FOR_FUNCTIONS (kernel, module)
    if (is_kernel(kernel) && add_once(&header->kernels, format("%s", name_of(kernel))))
      is_whole &=
          add_functions(&speller, header, kernel, LLVMGetNamedFunction(described, name_of(kernel)));
  return is_whole;
}

bool launch_header_write(const struct launch_header *header) {
  static const char start[] = "// Written by offramp-cc --emit-header. Do not edit.\n"
                              "#pragma once\n\n#include <offload/OffloadAPI.h>\n";
  struct words parts = {0};
  words_extend(&parts, &header->lines);
  words_extend(&parts, &header->functions);
  size_t size = sizeof start;
  for (size_t i = 0; i < parts.count; i++)
    size += strlen(parts.at[i]) + 2;
  char *text = allocate(size), *end = stpcpy(text, start);
  for (size_t i = 0; i < parts.count; i++)
    end = stpcpy(stpcpy(stpcpy(end, "\n"), parts.at[i]), i < header->lines.count ? "\n" : "");
  return replace_file(header->path, text, (size_t)(end - text));
}
