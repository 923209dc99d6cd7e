// `typedef struct pair wide_pair __attribute__((aligned(16)))` moves a member of a C struct, and so
// a kernel's argument. clang keeps that alignment only in debug information, so a source that has
// such a typedef is read a second time with it.
#include "frontend/frontend.h"
#include "frontend/tokens.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

static const char note[] = "offramp-typedef-alignment";

bool has_aligned_typedef(const char *text) {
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

// The C API has no names for the parts of debug information.
enum { TYPE_OF_SUBPROGRAM = 4, TYPES_OF_SUBROUTINE = 5, BASE_OF_TYPE = 5 };

static LLVMMetadataRef part_of(LLVMContextRef context, LLVMMetadataRef node, unsigned index) {
  LLVMValueRef value = node ? LLVMMetadataAsValue(context, node) : NULL;
  unsigned count = value ? LLVMGetMDNodeNumOperands(value) : 0;
  if (index >= count)
    return NULL;
  LLVMValueRef *parts = (LLVMValueRef *)allocate(count * sizeof *parts);
  LLVMGetMDNodeOperands(value, parts);
  return parts[index] ? LLVMValueAsMetadata(parts[index]) : NULL;
}

// That of the outermost typedef which has one, or 0.
static unsigned find_alignment(LLVMContextRef context, LLVMMetadataRef type) {
  enum { TAG_TYPEDEF = 0x16, TAG_CONST = 0x26, TAG_VOLATILE = 0x35 };
  for (; type; type = part_of(context, type, BASE_OF_TYPE)) {
    unsigned tag = LLVMGetDINodeTag(type);
    if (tag == TAG_TYPEDEF && LLVMDITypeGetAlignInBits(type))
      return LLVMDITypeGetAlignInBits(type) / 8;
    if (tag != TAG_TYPEDEF && tag != TAG_CONST && tag != TAG_VOLATILE)
      break;
  }
  return 0;
}

void note_typedef_alignments(LLVMModuleRef module, LLVMModuleRef described) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  FOR_FUNCTIONS (function, module) {
    LLVMValueRef twin = LLVMGetNamedFunction(described, name_of(function));
    if (!is_kernel(function) || !twin)
      continue;
    LLVMMetadataRef type = part_of(context, LLVMGetSubprogram(twin), TYPE_OF_SUBPROGRAM);
    LLVMMetadataRef types = part_of(context, type, TYPES_OF_SUBROUTINE);
    // Among both types and attributes, the result comes first.
    for (unsigned i = 1; i <= LLVMCountParams(function); i++) {
      unsigned alignment = find_alignment(context, part_of(context, types, i));
      const char *text = format("%u", alignment);
      if (alignment)
        LLVMAddAttributeAtIndex(
            function, i,
            LLVMCreateStringAttribute(context, note, strlen(note), text, strlen(text)));
    }
  }
}

unsigned typedef_alignment(LLVMValueRef kernel, unsigned parameter) {
  LLVMAttributeRef noted = LLVMGetStringAttributeAtIndex(kernel, parameter + 1, note, strlen(note));
  unsigned length = 0;
  const char *text = noted ? LLVMGetStringAttributeValue(noted, &length) : "";
  return (unsigned)strtoul(format("%.*s", (int)length, text), NULL, 10);
}
