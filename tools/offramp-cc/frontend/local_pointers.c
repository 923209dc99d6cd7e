// On a GPU, a pointer or reference to local memory converts to a plain one, so a kernel can pass a
// tile to any function or keep objects in it. For x86, clang has that rule only in its mode for
// SYCL devices. A host source that names __gpu_local is therefore read in that mode, with the same
// target, macros and headers as any other, and the mode's other effects are undone here.
#include "frontend/frontend.h"

#include <llvm-c/IRReader.h>
#include <string.h>

bool names_local_memory(const char *preprocessed) { return strstr(preprocessed, "opencl_local"); }

void add_local_pointer_flags(struct words *command) {
  // The map keeps local memory apart in the IR. clang crashes on __bf16 without the second triple.
  WORDS_ADD(command, "-Xclang", "-fsycl-is-device", "-Xclang", "-ffake-address-space-map",
            "-Xclang", "-aux-triple", "-Xclang", "x86_64-unknown-linux-gnu");
  // The mode would emit nothing but SYCL's own kernels.
  WORDS_ADD(command, "-Xclang", "-femit-all-decls", "-fno-convergent-functions",
            "-U__SYCL_DEVICE_ONLY__", "-USYCL_LANGUAGE_VERSION", "-U__code_model___");
}

// The mode puts every other variable in this address space. That is undone in the IR's text, since
// clang mixes the two kinds of pointer in tables of classes and LLVM refuses to read the result.
#define GLOBAL_SPACE " addrspace(1)"

// Steps over one character, or over a whole string or comment.
static const char *step(const char *at) {
  if (*at == '"')
    return at + 2 + strcspn(at + 1, "\"");
  return at + (*at == ';' ? strcspn(at, "\n") : 1);
}

static bool is_plain_pointer(const char *type) {
  return !starts_with(type, "ptr addrspace(") || starts_with(type, "ptr" GLOBAL_SPACE);
}

// `cast` is "TYPE VALUE to TYPE", after a parenthesis if it is a constant.
static bool is_between_plain_pointers(const char *cast) {
  const char *from = cast + (*cast == '('), *at = from;
  for (int depth = 0; *at && (depth || !starts_with(at, " to ")); at = step(at))
    depth += (*at == '(') - (*at == ')');
  return *at && is_plain_pointer(from) && is_plain_pointer(at + strlen(" to "));
}

static const char *without_global_space(const char *text) {
  static const char cast[] = " addrspacecast ";
  char *result = allocate(strlen(text) + 1), *end = result;
  while (*text)
    if (starts_with(text, GLOBAL_SPACE)) {
      text += strlen(GLOBAL_SPACE);
    } else if (starts_with(text, cast) && is_between_plain_pointers(text + strlen(cast))) {
      end = stpcpy(end, " bitcast ");
      text += strlen(cast);
    } else {
      const char *next = step(text);
      end = mempcpy(end, text, (size_t)(next - text));
      text = next;
    }
  return result;
}

LLVMModuleRef read_with_local_pointers(LLVMContextRef context, const char *path, const char *name) {
  const char *text = read_file(path, NULL);
  if (!text)
    return NULL;
  text = without_global_space(text);
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), name, true);
  LLVMModuleRef module = NULL;
  char *message = NULL;
  bool failed = LLVMParseIRInContext2(context, buffer, &module, &message);
  LLVMDisposeMemoryBuffer(buffer);
  if (failed) {
    report_error("internal error: %s", message);
    LLVMDisposeMessage(message);
    return NULL;
  }
  run_own_passes(module, "globaldce");
  // SYCL forbids recursion.
  FOR_FUNCTIONS (function, module)
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   attribute_kind("norecurse"));
  return module;
}
