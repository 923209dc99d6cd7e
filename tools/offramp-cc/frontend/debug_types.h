// Reading types from debug information, whose parts the C API has no names for.
#pragma once

#include "common/module.h"

#include <llvm-c/DebugInfo.h>

enum { SCOPE_OF_TYPE = 1, NAME_OF_SCOPE = 2, BASE_OF_TYPE = 5, MEMBERS_OF_TYPE = 6 };

enum {
  TAG_ARRAY = 0x01,
  TAG_CLASS = 0x02,
  TAG_ENUM = 0x04,
  TAG_MEMBER = 0x0d,
  TAG_POINTER = 0x0f,
  TAG_REFERENCE = 0x10,
  TAG_STRUCT = 0x13,
  TAG_TYPEDEF = 0x16,
  TAG_UNION = 0x17,
  TAG_INHERITANCE = 0x1c,
  TAG_BASE = 0x24,
  TAG_CONST = 0x26,
  TAG_VOLATILE = 0x35,
  TAG_RESTRICT = 0x37,
  TAG_RVALUE_REFERENCE = 0x42,
  TAG_ATOMIC = 0x47,
};

// NULL if the node, which may be NULL too, has no such part.
LLVMMetadataRef part_of(LLVMContextRef context, LLVMMetadataRef node, unsigned index);
// The type of a function's parameter, from 0, or NULL.
LLVMMetadataRef parameter_type(LLVMValueRef function, unsigned index);
