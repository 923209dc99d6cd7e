// Containers, ELF checks, host image records, cubins, fatbins, PTX, signatures and bitcode's
// triple. Nothing is loaded.
#include "formats/container.h"
#include "formats/elf_image.h"
#include "formats/signature.h"
#include "fuzz.h"

#include <offload/OffloadAPI.h>
#include <string.h>

#ifdef OFFRAMP_HAS_CUDA
#include "formats/cuda_image.h"

static void visit_cuda_symbol(struct cuda_symbol symbol, void *unused) {
  (void)unused;
  touch(symbol.name, symbol.length);
}

static void visit_cuda_code(const struct cuda_code *code, void *unused) {
  if (code->bytes) {
    touch(code->bytes, code->size);
    cuda_code_visit(code, visit_cuda_symbol, unused);
  }
}
#endif

static bool visit_symbol(const struct elf_symbol *symbol, void *elf) {
  touch(symbol->name, strlen(symbol->name));
  const void *bytes = elf_image_symbol_bytes(elf, symbol);
  if (bytes && symbol->entry.st_size)
    touch((const char *)bytes + symbol->entry.st_size - 1, 1);
  return true;
}

static void visit_image(const struct image *image, void *unused) {
  touch(image->bytes, image->size);
  INSIST(strlen(image->triple) < IMAGE_LABEL_SIZE && strlen(image->arch) < IMAGE_LABEL_SIZE);
  struct signatures all;
  bool is_read = !signatures_read(image, &all);
  for (size_t i = 0; is_read && i < all.count; i++)
    INSIST(signatures_find(&all, all.kernels[i].kernel));
  signatures_free(&all);
  struct elf_image elf;
  if (!elf_image_open(&elf, image->bytes, image->size)) {
    elf_image_visit_symbols(&elf, SHT_DYNSYM, visit_symbol, &elf);
    elf_image_visit_symbols(&elf, SHT_SYMTAB, visit_symbol, &elf);
    elf_image_close(&elf);
  }
#ifdef OFFRAMP_HAS_CUDA
  cuda_image_visit(image->bytes, image->size, visit_cuda_code, unused);
#endif
  (void)unused;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static ol_device_handle_t host;
  if (!host)
    INSIST(!olInit() && !olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  const char *damage = container_visit(bytes, size, visit_image, NULL);
  bool is_valid = false;
  INSIST(!olIsValidBinary(host, bytes, size, &is_valid) && !(damage && is_valid));
  return 0;
}
