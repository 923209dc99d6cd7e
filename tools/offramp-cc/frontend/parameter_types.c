// What the IR does not say about the type of a kernel's parameter. clang keeps it only in debug
// information, so a source that may be affected is read a second time with that.
//
// `typedef struct pair wide_pair __attribute__((aligned(16)))` moves a member of a C struct, and so
// a kernel's argument. So does _Atomic: for the host, clang rounds the size of an atomic type up to
// a power of two, up to 16 bytes, and aligns it to that. For AMD it does so only up to 8 bytes, and
// for NVIDIA never. A parameter can be given the host's alignment, but not another size, nor other
// offsets for its members.
#include "frontend/debug_types.h"
#include "frontend/frontend.h"
#include "frontend/tokens.h"

#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

static const char note[] = "offramp-declared-alignment";

static bool has_aligned_typedef(const char *text) {
  for (struct token token = {text, text}; token = next_token(token), *token.start;) {
    if (!token_is(token, "typedef") && !token_is(token, "using"))
      continue;
    for (struct token at = token; *at.start && !token_is(at, ";");
         at = next_token(token_is(at, "{") ? closing_bracket(at) : at))
      if (token_is(at, "aligned") || token_is(at, "__aligned__"))
        return true;
  }
  return false;
}

// Whether a kernel takes more than a scalar of up to 8 bytes, which _Atomic does not change.
static bool has_compound_parameter(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    for (unsigned i = 0; is_kernel(function) && i < LLVMCountParams(function); i++)
      if (LLVMGetEnumAttributeAtIndex(function, i + 1, attribute_kind("byval")) ||
          LLVMGetEnumAttributeAtIndex(function, i + 1, attribute_kind("byref")) ||
          LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                            LLVMTypeOf(LLVMGetParam(function, i))) > sizeof(uint64_t))
        return true;
  return false;
}

bool needs_parameter_types(const struct compilation *compilation, const char *text,
                           LLVMModuleRef module) {
  return has_aligned_typedef(text) || (compilation->target.family != FAMILY_HOST &&
                                       strstr(text, "_Atomic") && has_compound_parameter(module));
}

static unsigned tag_of(LLVMMetadataRef type) { return type ? LLVMGetDINodeTag(type) : 0; }

static bool is_alias(LLVMMetadataRef type) {
  return tag_of(type) == TAG_TYPEDEF || tag_of(type) == TAG_CONST || tag_of(type) == TAG_VOLATILE;
}

static bool is_record(LLVMMetadataRef type) {
  return tag_of(type) == TAG_STRUCT || tag_of(type) == TAG_UNION || tag_of(type) == TAG_CLASS;
}

static LLVMMetadataRef without_aliases(LLVMContextRef context, LLVMMetadataRef type) {
  while (is_alias(type))
    type = part_of(context, type, BASE_OF_TYPE);
  return type;
}

// That of the outermost typedef which has one, or 0.
static unsigned typedef_alignment(LLVMContextRef context, LLVMMetadataRef type) {
  for (; is_alias(type); type = part_of(context, type, BASE_OF_TYPE))
    if (tag_of(type) == TAG_TYPEDEF && LLVMDITypeGetAlignInBits(type))
      return LLVMDITypeGetAlignInBits(type) / 8;
  return 0;
}

// The size of an atomic type that this target may lay out otherwise than the host; else 0.
static unsigned doubtful_atomic_size(enum family family, LLVMContextRef context,
                                     LLVMMetadataRef type) {
  enum { HOST_LIMIT = 16, AMD_LIMIT = 8 };
  type = without_aliases(context, type);
  if (family == FAMILY_HOST || tag_of(type) != TAG_ATOMIC)
    return 0;
  type = without_aliases(context, part_of(context, type, BASE_OF_TYPE));
  uint64_t size = type ? LLVMDITypeGetSizeInBits(type) / 8 : 0;
  if (size <= (family == FAMILY_AMD ? AMD_LIMIT : 1) || size > HOST_LIMIT)
    return 0;
  size_t length;
  const char *name = LLVMDITypeGetName(type, &length);
  bool is_complex = length && starts_with(name, "complex");
  return is_record(type) || is_complex || size > sizeof(uint64_t) ? size : 0;
}

// Whether a member or an element has such a type, at any depth.
static bool holds_doubtful_atomic(enum family family, LLVMContextRef context,
                                  LLVMMetadataRef type) {
  type = without_aliases(context, type);
  unsigned tag = tag_of(type);
  if (tag == TAG_ARRAY || tag == TAG_INHERITANCE || tag == TAG_ATOMIC ||
      (tag == TAG_MEMBER && !(LLVMDITypeGetFlags(type) & LLVMDIFlagStaticMember))) {
    LLVMMetadataRef base = part_of(context, type, BASE_OF_TYPE);
    return doubtful_atomic_size(family, context, base) ||
           holds_doubtful_atomic(family, context, base);
  }
  LLVMMetadataRef members = is_record(type) ? part_of(context, type, MEMBERS_OF_TYPE) : NULL;
  LLVMMetadataRef member;
  for (unsigned i = 0; (member = part_of(context, members, i)); i++)
    if (holds_doubtful_atomic(family, context, member))
      return true;
  return false;
}

// `number` counts from 1.
static bool note_parameter_type(const struct compilation *compilation, LLVMValueRef kernel,
                                unsigned number, LLVMMetadataRef type) {
  LLVMContextRef context = LLVMGetValueContext(kernel);
  enum family family = compilation->target.family;
  unsigned atomic_size = doubtful_atomic_size(family, context, type);
  if ((atomic_size & (atomic_size - 1)) || holds_doubtful_atomic(family, context, type))
    return report_error("for %s, parameter %u of kernel '%s' is or holds an _Atomic struct, union "
                        "or wide number, which clang lays out otherwise than for the host; pass "
                        "the value without _Atomic",
                        compilation->target.arch, number, readable_name(name_of(kernel)));
  unsigned named = typedef_alignment(context, type), alignment = named ? named : atomic_size;
  const char *text = format("%u", alignment);
  if (alignment)
    LLVMAddAttributeAtIndex(
        kernel, number, LLVMCreateStringAttribute(context, note, strlen(note), text, strlen(text)));
  return true;
}

bool note_parameter_types(const struct compilation *compilation, LLVMModuleRef module,
                          LLVMModuleRef described) {
  bool is_valid = true;
  FOR_FUNCTIONS (function, module) {
    LLVMValueRef twin = LLVMGetNamedFunction(described, name_of(function));
    if (!is_kernel(function) || !twin)
      continue;
    for (unsigned i = 1; i <= LLVMCountParams(function); i++)
      is_valid &= note_parameter_type(compilation, function, i, parameter_type(twin, i - 1));
  }
  return is_valid;
}

unsigned declared_alignment(LLVMValueRef kernel, unsigned parameter) {
  LLVMAttributeRef noted = LLVMGetStringAttributeAtIndex(kernel, parameter + 1, note, strlen(note));
  unsigned length = 0;
  const char *text = noted ? LLVMGetStringAttributeValue(noted, &length) : "";
  return (unsigned)strtoul(format("%.*s", (int)length, text), NULL, 10);
}
