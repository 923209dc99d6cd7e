// The symbols from which the runtime learns about an image. formats/host_image.h defines them.
#include "host/emit/emit.h"

#include <string.h>

static void export_bytes(const char *name, const void *bytes, size_t size) {
  LLVMValueRef contents = LLVMConstStringInContext2(ir.context, bytes, size, true);
  LLVMValueRef variable = LLVMAddGlobal(ir.module, LLVMTypeOf(contents), name);
  LLVMSetInitializer(variable, contents);
  LLVMSetGlobalConstant(variable, true);
  LLVMSetAlignment(variable, sizeof(uint64_t));
  LLVMSetVisibility(variable, LLVMProtectedVisibility);
  // AddressSanitizer pads variables, but none in a section with a name like this.
  LLVMSetSection(variable, "offramp");
}

// Adds to `list` the features that a function is compiled for. The list starts with a comma.
static const char *add_features(const char *list, LLVMValueRef function) {
  for (const char *at = text_attribute(function, "target-features"); *at;) {
    int length = (int)strcspn(at, ",");
    if (*at == '+' && host_feature_is_known(at + 1, length - 1) &&
        !strstr(list, format(",%.*s,", length - 1, at + 1)))
      list = format("%s%.*s,", list, length - 1, at + 1);
    at += length + (at[length] == ',');
  }
  return list;
}

bool describe_image(struct program *program) {
  const char *features = add_features(",", program->model);
  FOR_EACH (function, defined_functions())
    if (LLVMGetVisibility(function) == LLVMProtectedVisibility)
      features = add_features(features, function);
    else if (LLVMGetLinkage(function) == LLVMExternalLinkage)
      hide_global(function);
  export_bytes(HOST_IMAGE_CPU, features + 1, strlen(features));

  uint64_t flags = (program->compilation->debug_info ? HOST_IMAGE_DEBUG_INFO : 0) |
                   (program->checks_addresses ? HOST_IMAGE_ADDRESS_SANITIZER : 0) |
                   (program->compilation->check ? HOST_IMAGE_CHECKED : 0);
  struct host_image_header header = {
      sizeof header, flags & HOST_IMAGE_CHECKED ? HOST_IMAGE_CHECKED_VERSION : HOST_IMAGE_VERSION,
      flags, .lanes = program->compilation->lanes};
  export_bytes(HOST_IMAGE_HEADER, &header, sizeof header);
  FOR_KERNELS (kernel, program)
    export_bytes(format("%s" HOST_KERNEL_INFO_SUFFIX, kernel->name), &kernel->info,
                 sizeof kernel->info);
  return run_passes("globaldce");
}
