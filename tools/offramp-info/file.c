// The report on a kernel file. No image is loaded, so none of its code runs and no GPU is needed.
#include "base/macros.h"
#include "formats/bitcode.h"
#include "formats/cuda_image.h"
#include "formats/elf_image.h"
#include "formats/host_image.h"
#include "formats/signature.h"
#include "info.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct listing {
  const struct selection *selection;
  const struct image *image; // the one at hand
  json_t *images;
  const char *problem; // of the last image that has one
  size_t known_count;  // of images in a format that some backend takes
};

static json_t *devices_that_run(const struct selection *selection, const void *bytes, size_t size) {
  json_t *ids = json_array();
  for (size_t i = 0; i < selection->count; i++) {
    bool is_valid = false;
    if (!olIsValidBinary(selection->devices[i], bytes, size, &is_valid) && is_valid)
      json_array_append_new(ids,
                            report_query(selection->devices[i], OL_DEVICE_INFO_SELECTOR_ID, NULL));
  }
  return ids;
}

// The container's label stands for the target until the image itself tells.
static json_t *add_entry(struct listing *listing, const char *format, const void *bytes,
                         size_t size) {
  json_t *entry = json_pack("{ss sI}", "format", format, "size", (json_int_t)size);
  const struct image *image = listing->image;
  if (*image->arch || *image->triple)
    set_text(entry, "target", *image->arch ? image->arch : image->triple);
  if (bytes)
    json_object_set_new(entry, "runs_on", devices_that_run(listing->selection, bytes, size));
  json_array_append_new(listing->images, entry);
  return entry;
}

static json_t *add_kernel_list(json_t *entry) {
  json_t *kernels = json_array();
  json_object_set_new(entry, "kernels", kernels);
  return kernels;
}

// Leaves out the kernels that run constructors and destructors.
static void add_kernel(json_t *kernels, const char *name, size_t length) {
  static const char *const internal[] = {"nvptx$device$", "amdgcn.device.", "__offramp_"};
  for (size_t i = 0; i < COUNT_OF(internal); i++) {
    if (length >= strlen(internal[i]) && memcmp(name, internal[i], strlen(internal[i])) == 0)
      return;
  }
  json_t *added = json_from_bytes(name, length);
  size_t at = json_array_size(kernels); // in order, so that images are easy to compare
  while (at &&
         strcmp(json_string_value(json_array_get(kernels, at - 1)), json_string_value(added)) > 0)
    at--;
  json_array_insert_new(kernels, at, added);
}

// Adds the parameters of each of the entry's kernels that the code describes.
static void add_signatures(const struct listing *listing, json_t *entry, const void *bytes,
                           size_t size) {
  static const char *const kinds[] = {[OL_KERNEL_PARAMETER_KIND_UNKNOWN] = "unknown",
                                      [OL_KERNEL_PARAMETER_KIND_POINTER] = "pointer",
                                      [OL_KERNEL_PARAMETER_KIND_INTEGER] = "integer",
                                      [OL_KERNEL_PARAMETER_KIND_FLOATING_POINT] = "float",
                                      [OL_KERNEL_PARAMETER_KIND_STRUCT] = "struct"};
  struct image code = {.bytes = bytes, .size = size, .signatures = listing->image->signatures};
  struct signatures all;
  bool is_read = !signatures_read(&code, &all);
  json_t *signatures = json_object(), *name;
  size_t index;
  json_array_foreach (json_object_get(entry, "kernels"), index, name) {
    const struct signature *found = is_read ? signatures_find(&all, json_string_value(name)) : NULL;
    json_t *list = found ? json_array() : NULL;
    for (size_t i = 0; found && i < found->count; i++) {
      const struct kernel_parameter *at = &found->parameters[i];
      json_array_append_new(list, json_pack("{so ss sI sI}", "name",
                                            json_from_bytes(at->name, strlen(at->name)), "kind",
                                            kinds[at->kind], "offset", (json_int_t)at->offset,
                                            "size", (json_int_t)at->size));
    }
    if (list)
      json_object_set_new(signatures, json_string_value(name), list);
  }
  json_object_set_new(entry, "signatures", signatures);
  signatures_free(&all);
}

//===-- NVIDIA ------------------------------------------------------------------------------===//

static void add_cuda_symbol(struct cuda_symbol symbol, void *kernels) {
  if (symbol.kind == OL_SYMBOL_KIND_KERNEL)
    add_kernel(kernels, symbol.name, symbol.length);
}

static void add_cuda_code(const struct cuda_code *code, void *argument) {
  static const char *const formats[2][2] = {{"cubin", "PTX"},
                                            {"compressed cubin", "compressed PTX"}};
  json_t *entry = add_entry(argument, formats[!code->bytes][code->is_ptx], code->bytes, code->size);
  char target[32];
  snprintf(target, sizeof target, "sm_%u%.1s", code->target.architecture, &code->target.suffix);
  set_text(entry, "target", target);
  if (!code->bytes)
    return;
  cuda_code_visit(code, add_cuda_symbol, add_kernel_list(entry));
  add_signatures(argument, entry, code->bytes, code->size);
}

static const char *add_cuda_image(struct listing *listing) {
  ol_result_t error =
      cuda_image_visit(listing->image->bytes, listing->image->size, add_cuda_code, listing);
  return error ? error->Details : NULL;
}

//===-- AMD ---------------------------------------------------------------------------------===//

static bool add_amdgpu_symbol(const struct elf_symbol *symbol, void *kernels) {
  const char *suffix = strrchr(symbol->name, '.');
  if (suffix && strcmp(suffix, ".kd") == 0) // a kernel's descriptor
    add_kernel(kernels, symbol->name, (size_t)(suffix - symbol->name));
  return true;
}

// The metadata has the target ID as a string, with a byte outside ASCII after it.
static void add_amdgpu_image(struct listing *listing, const struct elf_image *elf) {
  static const char triple[] = "amdgcn-amd-amdhsa--";
  json_t *entry = add_entry(listing, "AMDGPU code object", elf->bytes, elf->size);
  const char *id = memmem(elf->bytes, elf->size, triple, strlen(triple));
  if (id) {
    const char *end = id += strlen(triple);
    while (end < elf->bytes + elf->size && *end > ' ' && *end <= 'z')
      end++;
    json_object_set_new(entry, "target", json_from_bytes(id, (size_t)(end - id)));
  }
  elf_image_visit_symbols(elf, SHT_DYNSYM, add_amdgpu_symbol, add_kernel_list(entry));
  add_signatures(listing, entry, elf->bytes, elf->size);
}

//===-- The host ----------------------------------------------------------------------------===//

static bool add_function(const struct elf_symbol *symbol, void *kernels) {
  if (GELF_ST_TYPE(symbol->entry.st_info) == STT_FUNC)
    add_kernel(kernels, symbol->name, strlen(symbol->name));
  return true;
}

static bool add_host_kernel(const struct elf_symbol *symbol, void *kernels) {
  size_t length = host_kernel_name_length(symbol->name);
  if (length)
    add_kernel(kernels, symbol->name, length);
  return true;
}

static const char *add_host_image(struct listing *listing, const struct elf_image *elf) {
  struct host_image image;
  const char *problem = host_image_read(elf, &image);
  if (problem)
    return problem;
  bool is_plain = !image.header.version;
  json_t *entry =
      add_entry(listing, is_plain ? "shared object" : "host image", elf->bytes, elf->size);
  if (!json_object_get(entry, "target"))
    set_text(entry, "target", "x86-64");
  elf_image_visit_symbols(elf, SHT_DYNSYM, is_plain ? add_function : add_host_kernel,
                          add_kernel_list(entry));
  add_signatures(listing, entry, elf->bytes, elf->size);
  return NULL;
}

//===-- The file ----------------------------------------------------------------------------===//

static const char *add_elf_image(struct listing *listing) {
  struct elf_image elf;
  const char *problem = elf_image_open(&elf, listing->image->bytes, listing->image->size);
  if (problem)
    return problem;
  if (elf.header.e_machine == EM_CUDA)
    problem = add_cuda_image(listing);
  else if (elf.header.e_type != ET_DYN)
    problem = "the ELF file is not a linked shared object";
  else if (elf.header.e_machine == EM_AMDGPU)
    add_amdgpu_image(listing, &elf);
  else if (elf.header.e_machine == EM_X86_64)
    problem = add_host_image(listing, &elf);
  else
    problem = "the ELF file is for a machine that no backend drives";
  elf_image_close(&elf);
  return problem;
}

static const char *add_bitcode(struct listing *listing) {
  const struct image *image = listing->image;
  char triple[IMAGE_LABEL_SIZE];
  if (!bitcode_read_triple(image->bytes, image->size, triple, sizeof triple))
    return "the LLVM bitcode is cut short or damaged";
  set_text(add_entry(listing, "LLVM bitcode", image->bytes, image->size), "target",
           ir_target_of(triple) == IR_FOR_ANY ? "any" : triple);
  return NULL;
}

static void add_image(const struct image *image, void *argument) {
  struct listing *listing = argument;
  listing->image = image;
  const char *problem = "it is no ELF file, PTX or fatbin";
  if (is_elf(image->bytes, image->size))
    problem = add_elf_image(listing);
  else if (cuda_is_ptx(image->bytes, image->size) || cuda_is_fatbin(image->bytes, image->size))
    problem = add_cuda_image(listing);
  else if (is_bitcode(image->bytes, image->size))
    problem = add_bitcode(listing);
  if (problem) {
    set_text(add_entry(listing, "unusable", NULL, image->size), "problem", problem);
    listing->problem = problem;
  }
  listing->known_count += !problem;
}

// Reads to the end, so a pipe will do. Returns 0 or an errno value; the caller frees the bytes.
static int read_file(const char *path, char **out_bytes, size_t *out_size) {
  FILE *in = fopen(path, "rb");
  if (!in)
    return errno;
  FILE *out = open_memstream(out_bytes, out_size);
  int error = out ? 0 : errno;
  for (char block[BUFSIZ]; out && !error && !feof(in);) {
    size_t size = fread(block, 1, sizeof block, in);
    if (ferror(in) || fwrite(block, 1, size, out) != size)
      error = errno ? errno : EIO;
  }
  if (out && fclose(out) != 0 && !error)
    error = errno;
  fclose(in);
  return error;
}

json_t *report_file(const char *path, const struct selection *selection, bool *out_is_sound) {
  char *bytes = NULL;
  size_t size = 0;
  struct listing listing = {.selection = selection, .images = json_array()};
  int error = read_file(path, &bytes, &size);
  const char *damage = error ? strerror(error) : container_visit(bytes, size, add_image, &listing);
  if (damage || listing.problem)
    complain(path, damage ? damage : listing.problem);
  *out_is_sound = !listing.problem;

  json_t *report = NULL;
  if (!damage && (listing.known_count || !listing.problem))
    report = json_pack("{so so sO}", "path", json_from_bytes(path, strlen(path)), "runs_on",
                       devices_that_run(selection, bytes, size), "images", listing.images);
  json_decref(listing.images);
  free(bytes);
  return report;
}
