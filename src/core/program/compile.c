// Programs from source text and from bitcode.
#include "core/object/check.h"
#include "core/object/info.h"
#include "core/program/program.h"
#include "jit/jit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// It becomes a file, which must lie inside the compiler's folder.
static bool is_relative_path(const char *name) {
  if (strlen(name) > PATH_MAX / 4)
    return false;
  for (const char *part = name;; part += strcspn(part, "/") + 1) {
    size_t length = strcspn(part, "/");
    if (!length || (length <= 2 && strspn(part, ".") == length))
      return false;
    if (!part[length])
      return true;
  }
}

static ol_result_t check_request(const ol_compile_desc_t *request) {
  TRY(check_descriptor(request, sizeof *request));
  TRY(check_flags(&api_type_ol_compile_flags_t, request->Flags, "Flags"));
  if (!api_enumerator_find(&api_type_ol_source_language_t, request->Language))
    return fail(OL_ERRC_INVALID_ENUMERATION, "Language is %u, which is no ol_source_language_t",
                request->Language);
  if (!request->Source || (request->NumHeaders && !request->Headers) ||
      (request->NumOptions && !request->Options))
    return fail(OL_ERRC_INVALID_NULL_POINTER, "Source is NULL, or Headers or Options is");
  for (size_t i = 0; i < request->NumHeaders; i++) {
    const ol_source_header_t *header = &request->Headers[i];
    if (!header->Name || !header->Text)
      return fail(OL_ERRC_INVALID_NULL_POINTER, "the name or the text of Headers[%zu] is NULL", i);
    if (!is_relative_path(header->Name))
      return fail(
          OL_ERRC_INVALID_ARGUMENT,
          "the name of Headers[%zu] is '%.300s'; it must be a relative path with no . or ..", i,
          header->Name);
  }
  for (size_t i = 0; i < request->NumOptions; i++) {
    const char *option = request->Options[i];
    if (!option)
      return fail(OL_ERRC_INVALID_NULL_POINTER, "Options[%zu] is NULL", i);
    if (strncmp(option, "-o", 2) == 0)
      return fail(OL_ERRC_INVALID_ARGUMENT, "Options[%zu] names an output, which is the program",
                  i);
  }
  return OL_SUCCESS;
}

static ol_result_t compile(struct device *device, const ol_compile_desc_t *request, bool is_strict,
                           ol_program_handle_t *out_program) {
  struct answer arch;
  TRY(device_query(device->root, OL_DEVICE_INFO_ARCHITECTURE, &arch));
  struct jit_result compiled;
  ol_result_t result = jit_compile(request, arch.bytes, &compiled);
  if (request->LogCallback && compiled.log.bytes && compiled.log.size)
    request->LogCallback(compiled.log.bytes, compiled.log.size, request->LogUserData);
  struct image image;
  if (!result)
    result = image_choose(device->root, compiled.file.bytes, compiled.file.size, &image);
  if (!result) {
    image.is_from_offramp_cc = is_strict;
    result = program_create(device, image, out_program);
  }
  free(compiled.file.bytes);
  free(compiled.log.bytes);
  return result;
}

ol_result_t api_compile_program(struct device *device, const ol_compile_desc_t *given,
                                ol_program_handle_t *out_program) {
  TRY(check_request(given));
  ol_compile_desc_t request = *given;
  if (!request.SourceSize)
    request.SourceSize = strlen(request.Source);
  return compile(device, &request, true, out_program);
}

ol_result_t api_create_program(struct device *device, const void *file, size_t size,
                               ol_program_handle_t *out_program) {
  struct image image;
  TRY(image_choose(device->root, file, size, &image));
  if (!is_bitcode(image.bytes, image.size))
    return program_create(device, image, out_program);
  // Like other compilers' images, bitcode may be given more arguments than its kernels take.
  ol_compile_desc_t request = {
      .Language = OL_SOURCE_LANGUAGE_LLVM_IR, .Source = image.bytes, .SourceSize = image.size};
  return compile(device, &request, false, out_program);
}
