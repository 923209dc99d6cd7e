// Finds the signatures of an image's kernels, whatever made the image.
#include "formats/amdgpu_metadata.h"
#include "formats/cuda_image.h"
#include "formats/elf_image.h"
#include "formats/signature.h"

#include <stdlib.h>

struct writer {
  FILE *out;
  ol_result_t error;
};

static void write_cuda_code(const struct cuda_code *code, void *argument) {
  struct writer *writer = argument;
  if (code->bytes && !writer->error)
    writer->error = cuda_code_write_signatures(code, writer->out);
}

static ol_result_t write_cuda(const struct image *image, FILE *out) {
  struct writer writer = {out, OL_SUCCESS};
  TRY(cuda_image_visit(image->bytes, image->size, write_cuda_code, &writer));
  return writer.error;
}

// A host image has only the size of a kernel's arguments.
static ol_result_t write_elf(const struct image *image, FILE *out) {
  struct elf_image elf;
  const char *fault = elf_image_open(&elf, image->bytes, image->size);
  if (fault)
    return fail(OL_ERRC_INVALID_BINARY, "%s", fault);
  ol_result_t result = elf.header.e_machine == EM_CUDA ? write_cuda(image, out) : OL_SUCCESS;
#ifdef OFFRAMP_HAS_MSGPACK
  size_t size;
  const void *note = elf.header.e_machine == EM_AMDGPU ? amdgpu_metadata_note(&elf, &size) : NULL;
  if (note && (fault = amdgpu_metadata_write_signatures(note, size, out)))
    result = fault == amdgpu_no_memory
                 ? out_of_memory()
                 : fail(OL_ERRC_INVALID_BINARY, "the code object's metadata is damaged: %s", fault);
#endif
  elf_image_close(&elf);
  return result;
}

ol_result_t signatures_read(const struct image *image, struct signatures *out_signatures) {
  *out_signatures = (struct signatures){0};
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return out_of_memory();
  ol_result_t result = OL_SUCCESS;
  if (image->signatures)
    fputs(image->signatures, out);
  else if (is_elf(image->bytes, image->size))
    result = write_elf(image, out);
  else if (cuda_is_ptx(image->bytes, image->size) || cuda_is_fatbin(image->bytes, image->size))
    result = write_cuda(image, out);
  bool is_whole = !ferror(out);
  if (fclose(out) != 0 || !is_whole || !text)
    result = out_of_memory();
  if (result) {
    free(text);
    return result;
  }
  return signatures_parse(text, out_signatures);
}
