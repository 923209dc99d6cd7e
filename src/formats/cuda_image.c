#include "formats/cuda_image.h"

#include "formats/elf_image.h"
#include "formats/signature.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ol_result_t refuse(const char *why) {
  return why ? fail(OL_ERRC_INVALID_BINARY, "%s", why) : OL_SUCCESS;
}

//===-- Cubins ------------------------------------------------------------------------------===//

enum {
  CUBIN_OSABI_V2 = 0x41, // CUDA 13, and Blackwell before that
  CUBIN_V1_SPECIFIC = 0x800,
  CUBIN_V2_SPECIFIC = 0x8,
  SHT_CUDA_INFO = SHT_LOPROC, // of the function whose section is sh_info
  SHT_CUDA_COMPAT = SHT_LOPROC + 0x86,
  STT_CUDA_OBJECT = 13,
  STO_CUDA_ENTRY = 0x10,
};

// An attribute is known by the type of its section and its number there.
struct attribute {
  uint32_t section_type;
  uint8_t name;
};

// Since CUDA 13 the "a" of a target is an attribute, and not a flag.
static const struct attribute specific_target = {SHT_CUDA_COMPAT, 0x09};
static const struct attribute toolkit_version = {SHT_CUDA_INFO, 0x37}; // 128 for CUDA 12.8
static const struct attribute parameter_bytes = {SHT_CUDA_INFO, 0x19};
static const struct attribute required_size = {SHT_CUDA_INFO, 0x10}; // three sides of 32 bits

// Copies the first `size` bytes of the next such attribute that has so many, from `*at` on in the
// section, and moves `*at` past it. False if there is none.
static bool next_attribute(const struct elf_image *elf, const GElf_Shdr *section, size_t *at,
                           struct attribute wanted, void *out_value, size_t size) {
  enum { FORMAT_SIZED = 4 }; // `value` bytes follow
  if (section->sh_type != wanted.section_type || section->sh_offset > elf->size ||
      section->sh_size > elf->size - section->sh_offset)
    return false;
  struct {
    uint8_t format, name;
    uint16_t value;
  } record;
  const char *records = elf->bytes + section->sh_offset;
  while (*at + sizeof record <= section->sh_size) {
    memcpy(&record, records + *at, sizeof record);
    *at += sizeof record;
    bool is_sized = record.format == FORMAT_SIZED;
    size_t start = is_sized ? *at : *at - sizeof record.value;
    *at += is_sized ? record.value : 0;
    if (record.name == wanted.name && start + size <= *at && *at <= section->sh_size) {
      memcpy(out_value, records + start, size);
      return true;
    }
  }
  return false;
}

static void read_attribute(const struct elf_image *elf, const GElf_Shdr *section,
                           struct attribute wanted, void *out_value, size_t size) {
  next_attribute(elf, section, &(size_t){0}, wanted, out_value, size);
}

// The attribute's first 16 bits, or 0 if the section does not have it.
static unsigned attribute_in(const struct elf_image *elf, const GElf_Shdr *section,
                             struct attribute wanted) {
  uint16_t value = 0;
  read_attribute(elf, section, wanted, &value, sizeof value);
  return value;
}

static unsigned attribute_of(const struct elf_image *elf, struct attribute wanted) {
  unsigned value = 0;
  GElf_Shdr info;
  for (Elf_Scn *section = NULL; !value && (section = elf_nextscn(elf->elf, section));)
    value = gelf_getshdr(section, &info) ? attribute_in(elf, &info, wanted) : 0;
  return value;
}

static ol_result_t read_cubin(struct cuda_code *code) {
  struct elf_image elf;
  TRY(refuse(elf_image_open(&elf, code->bytes, code->size)));
  uint32_t flags = elf.header.e_flags;
  bool is_v2 = elf.header.e_ident[EI_OSABI] == CUBIN_OSABI_V2;
  bool is_specific = is_v2 ? flags & CUBIN_V2_SPECIFIC || attribute_of(&elf, specific_target)
                           : flags & CUBIN_V1_SPECIFIC;
  code->target = (struct cuda_target){(is_v2 ? flags >> 8 : flags) & 0xff, is_specific ? 'a' : 0};
  code->release = attribute_of(&elf, toolkit_version) / 10;
  elf_image_close(&elf);
  return refuse(elf.header.e_machine == EM_CUDA ? NULL : "the ELF file is not for an NVIDIA GPU");
}

struct visitor {
  cuda_symbol_visitor *visit;
  void *argument;
  size_t section_count;
  struct cuda_symbol *kernels; // the attributes of the one in each section
};

static bool visit_elf_symbol(const struct elf_symbol *symbol, void *argument) {
  const struct visitor *visitor = argument;
  unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
  bool is_kernel = type == STT_FUNC && symbol->entry.st_other & STO_CUDA_ENTRY;
  bool is_variable = (type == STT_OBJECT || type == STT_CUDA_OBJECT) &&
                     GELF_ST_BIND(symbol->entry.st_info) != STB_LOCAL;
  size_t section = symbol->entry.st_shndx;
  bool has_section = section < SHN_LORESERVE && section < visitor->section_count;
  struct cuda_symbol found = has_section ? visitor->kernels[section]
                                         : (struct cuda_symbol){.argument_size = CUDA_SIZE_UNKNOWN};
  found.name = symbol->name;
  found.length = strlen(symbol->name);
  found.kind = is_kernel ? OL_SYMBOL_KIND_KERNEL : OL_SYMBOL_KIND_GLOBAL_VARIABLE;
  if (is_kernel || is_variable)
    visitor->visit(found, visitor->argument);
  return true;
}

static ol_result_t visit_cubin(const struct elf_image *elf, struct visitor visitor) {
  elf_getshdrnum(elf->elf, &visitor.section_count);
  if (!(visitor.kernels = calloc(visitor.section_count + 1, sizeof *visitor.kernels)))
    return out_of_memory();
  GElf_Shdr info;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));) {
    if (gelf_getshdr(section, &info) && info.sh_type == SHT_CUDA_INFO &&
        info.sh_info < visitor.section_count) {
      struct cuda_symbol *kernel = &visitor.kernels[info.sh_info];
      kernel->attributes = elf_ndxscn(section);
      kernel->argument_size = attribute_in(elf, &info, parameter_bytes);
      read_attribute(elf, &info, required_size, &kernel->required_group_size,
                     sizeof kernel->required_group_size);
    }
  }
  elf_image_visit_symbols(elf, SHT_SYMTAB, visit_elf_symbol, &visitor);
  free(visitor.kernels);
  return OL_SUCCESS;
}

//===-- Either kind of code -----------------------------------------------------------------===//

static ol_result_t read_code(struct cuda_code *code) {
  return code->is_ptx ? refuse(cuda_ptx_scan(code->bytes, code->size, &code->target, NULL, NULL))
                      : read_cubin(code);
}

ol_result_t cuda_code_visit(const struct cuda_code *code, cuda_symbol_visitor *visit,
                            void *argument) {
  if (code->is_ptx)
    return refuse(
        cuda_ptx_scan(code->bytes, code->size, &(struct cuda_target){0}, visit, argument));
  struct elf_image elf;
  if (elf_image_open(&elf, code->bytes, code->size)) // it has opened before
    return out_of_memory();
  ol_result_t result = visit_cubin(&elf, (struct visitor){.visit = visit, .argument = argument});
  elf_image_close(&elf);
  return result;
}

struct signature_writer {
  const struct cuda_code *code;
  struct elf_image elf; // of a cubin
  FILE *out;
  bool lacks_memory;
};

// A cubin has an attribute for each parameter, in no set order. Kernels with more than 4 KiB of
// arguments have a second form.
struct parameter_attribute {
  uint32_t unused;
  uint16_t ordinal, offset;
  uint32_t size;
};

static int compare_ordinals(const void *left, const void *right) {
  return ((const struct parameter_attribute *)left)->ordinal -
         ((const struct parameter_attribute *)right)->ordinal;
}

static void write_cubin_signature(struct signature_writer *writer, struct cuda_symbol kernel) {
  static const struct {
    struct attribute name;
    unsigned size_shift;
  } forms[] = {{{SHT_CUDA_INFO, 0x17}, 18}, {{SHT_CUDA_INFO, 0x45}, 0}};
  GElf_Shdr section;
  if (!gelf_getshdr(elf_getscn(writer->elf.elf, kernel.attributes), &section) ||
      section.sh_size > writer->elf.size)
    return;
  struct parameter_attribute *all = malloc(section.sh_size + sizeof *all), one;
  writer->lacks_memory |= !all;
  size_t count = 0;
  for (size_t i = 0; all && i < sizeof forms / sizeof *forms; i++) {
    for (size_t at = 0;
         next_attribute(&writer->elf, &section, &at, forms[i].name, &one, sizeof one);) {
      one.size = (uint16_t)(one.size >> forms[i].size_shift);
      all[count++] = one;
    }
  }
  if (all && signature_write_kernel(writer->out, kernel.name, kernel.length)) {
    qsort(all, count, sizeof *all, compare_ordinals);
    for (size_t i = 0; i < count; i++)
      signature_write_parameter(
          writer->out, (struct kernel_parameter){.offset = all[i].offset, .size = all[i].size}, 0);
  }
  free(all);
}

static void write_signature(struct cuda_symbol symbol, void *argument) {
  struct signature_writer *writer = argument;
  const struct cuda_code *code = writer->code;
  if (symbol.kind != OL_SYMBOL_KIND_KERNEL || symbol.argument_size == CUDA_SIZE_UNKNOWN)
    return;
  if (code->is_ptx)
    cuda_ptx_write_signature(symbol, code->bytes + code->size, writer->out);
  else
    write_cubin_signature(writer, symbol);
}

ol_result_t cuda_code_write_signatures(const struct cuda_code *code, FILE *out) {
  struct signature_writer writer = {.code = code, .out = out};
  if (!code->is_ptx && elf_image_open(&writer.elf, code->bytes, code->size))
    return out_of_memory(); // it has opened before
  ol_result_t result = cuda_code_visit(code, write_signature, &writer);
  elf_image_close(&writer.elf);
  return writer.lacks_memory ? out_of_memory() : result;
}

// Machine code runs on later GPUs of its generation, and plain PTX on all later ones.
static bool runs_on(const struct cuda_code *code, unsigned architecture) {
  struct cuda_target target = code->target;
  if (target.suffix == 'a')
    return target.architecture == architecture;
  return target.architecture <= architecture &&
         (target.architecture / 10 == architecture / 10 || (code->is_ptx && !target.suffix));
}

unsigned cuda_code_rank(const struct cuda_code *code) {
  unsigned specificity = code->target.suffix == 'a' ? 2 : code->target.suffix == 'f';
  return (code->is_ptx ? 0 : 1U << 16) + 4 * code->target.architecture + specificity;
}

//===-- Fatbins -----------------------------------------------------------------------------===//

#define FATBIN_MAGIC "\x50\xed\x55\xba"

struct fatbin_header {
  char magic[4];
  uint16_t version, header_size;
  uint64_t size;
};

// Its code follows `header_size` bytes after its start.
struct fatbin_entry {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t size;
  uint32_t compressed_size, options_offset, code_version, architecture, name_offset, name_size;
  uint64_t flags;
};

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };
enum {
  ENTRY_LZ4 = 0x2000,
  ENTRY_ZSTD = 0x8000,
  ENTRY_SPECIFIC = 0x100000,
  ENTRY_FAMILY = 0x200000
};

bool cuda_is_fatbin(const char *bytes, size_t size) {
  return size >= strlen(FATBIN_MAGIC) && memcmp(bytes, FATBIN_MAGIC, strlen(FATBIN_MAGIC)) == 0;
}

static ol_result_t visit_entry(const struct fatbin_entry *entry, const char *bytes,
                               cuda_code_visitor *visit, void *argument) {
  if (entry->kind != ENTRY_PTX && entry->kind != ENTRY_CUBIN)
    return OL_SUCCESS;
  struct cuda_code code = {.size = entry->size, .is_ptx = entry->kind == ENTRY_PTX};
  if (!(entry->flags & (ENTRY_LZ4 | ENTRY_ZSTD))) {
    code.bytes = bytes;
    TRY(read_code(&code));
  }
  code.target.architecture = entry->architecture;
  code.target.suffix = (char)(entry->flags & ENTRY_SPECIFIC ? 'a'
                              : entry->flags & ENTRY_FAMILY ? 'f'
                                                            : 0);
  visit(&code, argument);
  return OL_SUCCESS;
}

static ol_result_t visit_fatbin(const char *bytes, size_t size, cuda_code_visitor *visit,
                                void *argument) {
  static const char *const damaged = "the fatbin is cut short or damaged";
  struct fatbin_header header;
  if (size < sizeof header)
    return refuse(damaged);
  memcpy(&header, bytes, sizeof header);
  if (header.header_size < sizeof header || header.header_size > size ||
      header.size > size - header.header_size)
    return refuse(damaged);

  const char *at = bytes + header.header_size, *end = at + header.size;
  for (struct fatbin_entry entry; at < end; at += entry.header_size + entry.size) {
    size_t left = (size_t)(end - at);
    if (left < sizeof entry)
      return refuse(damaged);
    memcpy(&entry, at, sizeof entry);
    if (entry.header_size < sizeof entry || entry.header_size > left ||
        entry.size > left - entry.header_size || entry.compressed_size > entry.size)
      return refuse(damaged);
    TRY(visit_entry(&entry, at + entry.header_size, visit, argument));
  }
  return OL_SUCCESS;
}

//===-- Images ------------------------------------------------------------------------------===//

ol_result_t cuda_image_visit(const void *bytes, size_t size, cuda_code_visitor *visit,
                             void *argument) {
  if (cuda_is_fatbin(bytes, size))
    return visit_fatbin(bytes, size, visit, argument);
  struct cuda_code code = {.bytes = bytes, .size = size, .is_ptx = cuda_is_ptx(bytes, size)};
  if (!code.is_ptx && !is_elf(bytes, size))
    return refuse("the image is not a cubin, a fatbin or PTX");
  TRY(read_code(&code));
  visit(&code, argument);
  return OL_SUCCESS;
}

struct search {
  unsigned architecture, release;
  bool is_found;
  struct cuda_code best;
  unsigned newer_release; // of a cubin that suits the GPU, but not the driver
  char unsuitable[256];
};

static void consider(const struct cuda_code *code, void *argument) {
  struct search *search = argument;
  if (!runs_on(code, search->architecture)) {
    size_t used = strlen(search->unsuitable);
    snprintf(search->unsuitable + used, sizeof search->unsuitable - used, "%s%s for sm_%u%.1s",
             used ? ", " : "", code->is_ptx ? "PTX" : "a cubin", code->target.architecture,
             &code->target.suffix);
  } else if (code->release > search->release) {
    search->newer_release = code->release;
  } else if (!search->is_found || cuda_code_rank(code) > cuda_code_rank(&search->best)) {
    search->best = *code;
    search->is_found = true;
  }
}

ol_result_t cuda_image_choose(const void *bytes, size_t size, unsigned architecture,
                              unsigned release, struct cuda_choice *out_choice) {
  struct search search = {.architecture = architecture, .release = release};
  TRY(cuda_image_visit(bytes, size, consider, &search));
  if (!search.is_found && search.newer_release)
    return fail(OL_ERRC_INVALID_BINARY,
                "the cubin is from CUDA %u, but the NVIDIA driver is for CUDA %u; update the "
                "driver, or build PTX",
                search.newer_release, release);
  if (!search.is_found)
    return fail(OL_ERRC_INVALID_BINARY, "the GPU is sm_%u, but the image has only %s", architecture,
                *search.unsuitable ? search.unsuitable : "code that still needs linking");
  // Given a whole fatbin, the driver would take the cubin that it cannot load.
  const struct cuda_code *best = &search.best;
  bool goes_alone = search.newer_release && best->bytes &&
                    (!best->is_ptx || memchr(best->bytes, '\0', best->size));
  *out_choice = (struct cuda_choice){*best, goes_alone ? best->bytes : bytes};
  return OL_SUCCESS;
}
