#include "formats/amdgpu_metadata.h"

#include "base/macros.h"
#include "formats/elf_image.h"
#include "formats/signature.h"

#include <errno.h>
#include <msgpack.h>
#include <stdlib.h>
#include <string.h>

const char amdgpu_no_memory[] = "out of memory";

const void *amdgpu_metadata_note(const struct elf_image *image, size_t *out_size) {
  enum { NOTE_AMDGPU_METADATA = 32 };
  static const char owner[] = "AMDGPU";
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    GElf_Shdr info;
    Elf_Data *notes = gelf_getshdr(section, &info) && info.sh_type == SHT_NOTE
                          ? elf_getdata(section, NULL)
                          : NULL;
    GElf_Nhdr note;
    size_t at = 0, name, contents;
    while (notes && (at = gelf_getnote(notes, at, &note, &name, &contents))) {
      const char *bytes = notes->d_buf;
      if (note.n_type == NOTE_AMDGPU_METADATA && note.n_namesz == sizeof owner &&
          memcmp(bytes + name, owner, sizeof owner) == 0) {
        *out_size = note.n_descsz;
        return bytes + contents;
      }
    }
  }
  return NULL;
}

//===-- MessagePack -------------------------------------------------------------------------===//

// msgpack-c allocates what an array claims to need before it looks for the elements. So this first
// walks the note, to see that everything is there.
static bool is_whole(const uint8_t *bytes, size_t size) {
  enum { FIRST_TAG = 0xc0, LAST_TAG = 0xdf };
  // After a tag come a length of `width` bytes, `fixed` bytes, and then what the length counts:
  // groups of so many `objects`, or else bytes.
  static const struct layout {
    uint8_t width, fixed, objects;
  } layouts[LAST_TAG - FIRST_TAG + 1] = {
      {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             // nil, unused, booleans
      {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        // bytes
      {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        // extensions
      {0, 4, 0}, {0, 8, 0},                                   // floats
      {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             // unsigned integers
      {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             // signed integers
      {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, // extensions of a fixed size
      {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        // strings
      {2, 0, 1}, {4, 0, 1}, {2, 0, 2}, {4, 0, 2},             // arrays, maps
  };
  uint64_t at = 0, expected = 1;
  for (; expected && at < size && expected <= size - at; expected--) {
    uint8_t tag = bytes[at++];
    struct layout layout = {0};
    uint64_t length = 0;
    if (tag >= FIRST_TAG && tag <= LAST_TAG) {
      layout = layouts[tag - FIRST_TAG];
    } else if (tag >= 0x80 && tag < FIRST_TAG) { // a short map, array or string
      layout.objects = tag < 0x90 ? 2 : tag < 0xa0;
      length = tag & (layout.objects ? 0x0f : 0x1f);
    }
    if (layout.width > size - at)
      return false;
    for (unsigned i = 0; i < layout.width; i++)
      length = length << 8 | bytes[at++];
    at += layout.fixed + (layout.objects ? 0 : length);
    expected += layout.objects * length;
  }
  return !expected && at <= size;
}

static bool is_text(const msgpack_object *object, const char *text) {
  return object && object->type == MSGPACK_OBJECT_STR && object->via.str.size == strlen(text) &&
         memcmp(object->via.str.ptr, text, object->via.str.size) == 0;
}

// NULL unless `map` is a map with a value of that type under `key`.
static const msgpack_object *member(const msgpack_object *map, const char *key,
                                    msgpack_object_type type) {
  for (size_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
    const msgpack_object_kv *pair = &map->via.map.ptr[i];
    if (is_text(&pair->key, key) && pair->val.type == type)
      return &pair->val;
  }
  return NULL;
}

static bool read_number(const msgpack_object *map, const char *key, uint32_t *out_number) {
  const msgpack_object *number = member(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER);
  if (!number || number->via.u64 > UINT32_MAX)
    return false;
  *out_number = (uint32_t)number->via.u64;
  return true;
}

//===-- Kernels -----------------------------------------------------------------------------===//

static bool is_hidden(const msgpack_object *kind) {
  static const char prefix[] = "hidden_";
  return kind->via.str.size >= strlen(prefix) &&
         memcmp(kind->via.str.ptr, prefix, strlen(prefix)) == 0;
}

static const char *read_argument(const msgpack_object *map, struct kernel_metadata *kernel) {
  static const char *const hidden_kinds[HIDDEN_COUNT] = {
      [HIDDEN_BLOCK_COUNT_X] = "hidden_block_count_x",
      [HIDDEN_BLOCK_COUNT_Y] = "hidden_block_count_y",
      [HIDDEN_BLOCK_COUNT_Z] = "hidden_block_count_z",
      [HIDDEN_GROUP_SIZE_X] = "hidden_group_size_x",
      [HIDDEN_GROUP_SIZE_Y] = "hidden_group_size_y",
      [HIDDEN_GROUP_SIZE_Z] = "hidden_group_size_z",
      [HIDDEN_GRID_DIMS] = "hidden_grid_dims",
      [HIDDEN_DYNAMIC_LDS_SIZE] = "hidden_dynamic_lds_size",
      [HIDDEN_MULTIGRID_SYNC] = "hidden_multigrid_sync_arg",
      [HIDDEN_PRIVATE_BASE] = "hidden_private_base",
      [HIDDEN_SHARED_BASE] = "hidden_shared_base",
      [HIDDEN_QUEUE_PTR] = "hidden_queue_ptr",
  };
  uint32_t offset, size;
  const msgpack_object *kind = member(map, ".value_kind", MSGPACK_OBJECT_STR);
  if (!kind || !read_number(map, ".offset", &offset) || !read_number(map, ".size", &size))
    return "a kernel's argument has no kind, offset or size";
  if ((uint64_t)offset + size > kernel->kernarg_size)
    return "a kernel's argument lies outside its segment";

  if (!is_hidden(kind)) {
    if (offset + size > kernel->argument_size)
      kernel->argument_size = offset + size;
    return NULL;
  }
  for (size_t i = 0; i < HIDDEN_COUNT; i++) {
    if (!is_text(kind, hidden_kinds[i]))
      continue;
    if (size > sizeof(uint64_t))
      return "a kernel's hidden argument is too wide";
    kernel->hidden[i].offset = offset;
    kernel->hidden[i].size = size;
  }
  return NULL;
}

static bool read_required_size(const msgpack_object *map, uint32_t out_sides[3]) {
  const msgpack_object *sides = member(map, ".reqd_workgroup_size", MSGPACK_OBJECT_ARRAY);
  if (!sides)
    return true;
  if (sides->via.array.size != 3)
    return false;
  for (size_t i = 0; i < 3; i++) {
    const msgpack_object *side = &sides->via.array.ptr[i];
    if (side->type != MSGPACK_OBJECT_POSITIVE_INTEGER || side->via.u64 > UINT16_MAX)
      return false;
    out_sides[i] = (uint32_t)side->via.u64;
  }
  return !out_sides[0] == !out_sides[1] && !out_sides[0] == !out_sides[2];
}

static const char *read_kernel(const msgpack_object *map, struct kernel_metadata *kernel) {
  const struct {
    const char *key;
    uint32_t *value, least, most;
  } numbers[] = {
      {".kernarg_segment_size", &kernel->kernarg_size, 0, MAX_KERNARG_SIZE},
      {".kernarg_segment_align", &kernel->kernarg_alignment, 1, MAX_KERNARG_ALIGNMENT},
      {".group_segment_fixed_size", &kernel->group_segment_size, 0, INT32_MAX},
      {".private_segment_fixed_size", &kernel->private_segment_size, 0, INT32_MAX},
      {".max_flat_workgroup_size", &kernel->max_group_items, 1, UINT16_MAX},
      {".wavefront_size", &kernel->wavefront_size, 32, 64},
      {".vgpr_count", &kernel->vgpr_count, 0, UINT16_MAX},
  };
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    uint32_t *value = numbers[i].value;
    if (!read_number(map, numbers[i].key, value) || *value < numbers[i].least ||
        *value > numbers[i].most)
      return "one of a kernel's sizes is missing or out of range";
  }
  if (!read_required_size(map, kernel->required_group_size))
    return "a kernel's required group size is not three sides";
  const msgpack_object *kind = member(map, ".kind", MSGPACK_OBJECT_STR);
  kernel->kind = is_text(kind, "init")   ? KERNEL_INIT
                 : is_text(kind, "fini") ? KERNEL_FINI
                                         : KERNEL_NORMAL;
  const msgpack_object *stack = member(map, ".uses_dynamic_stack", MSGPACK_OBJECT_BOOLEAN);
  kernel->uses_dynamic_stack = stack && stack->via.boolean;

  const msgpack_object *arguments = member(map, ".args", MSGPACK_OBJECT_ARRAY);
  for (size_t i = 0; arguments && i < arguments->via.array.size; i++) {
    const char *fault = read_argument(&arguments->via.array.ptr[i], kernel);
    if (fault)
      return fault;
  }

  const msgpack_object *name = member(map, ".name", MSGPACK_OBJECT_STR);
  const msgpack_object *symbol = member(map, ".symbol", MSGPACK_OBJECT_STR);
  if (!name || !symbol)
    return "a kernel has no name";
  kernel->name = strndup(name->via.str.ptr, name->via.str.size);
  kernel->symbol = strndup(symbol->via.str.ptr, symbol->via.str.size);
  return kernel->name && kernel->symbol ? NULL : amdgpu_no_memory;
}

static int compare_names(const void *left, const void *right) {
  const struct kernel_metadata *a = left, *b = right;
  return strcmp(a->name, b->name);
}

static const char *read_root(const msgpack_object *root, struct amdgpu_metadata *metadata) {
  const msgpack_object *target = member(root, "amdhsa.target", MSGPACK_OBJECT_STR);
  if (!target || !amdgpu_target_parse(target->via.str.ptr, target->via.str.size, &metadata->target))
    return "it names no valid target";
  const msgpack_object *kernels = member(root, "amdhsa.kernels", MSGPACK_OBJECT_ARRAY);
  if (!kernels || !kernels->via.array.size)
    return NULL;
  metadata->kernels = calloc(kernels->via.array.size, sizeof *metadata->kernels);
  if (!metadata->kernels)
    return amdgpu_no_memory;
  for (size_t i = 0; i < kernels->via.array.size; i++) {
    metadata->kernel_count++;
    const char *fault = read_kernel(&kernels->via.array.ptr[i], &metadata->kernels[i]);
    if (fault)
      return fault;
  }
  qsort(metadata->kernels, metadata->kernel_count, sizeof *metadata->kernels, compare_names);
  return NULL;
}

static const char *unpack(const void *note, size_t size, msgpack_unpacked *out_unpacked) {
  msgpack_unpacked_init(out_unpacked);
  if (!is_whole(note, size))
    return "it is cut short";
  errno = 0; // msgpack-c has one code for no memory and for too deep a nest
  if (msgpack_unpack_next(out_unpacked, note, size, NULL) == MSGPACK_UNPACK_SUCCESS)
    return NULL;
  return errno == ENOMEM ? amdgpu_no_memory : "it is not valid MessagePack";
}

const char *amdgpu_metadata_parse(const void *note, size_t size,
                                  struct amdgpu_metadata *out_metadata) {
  *out_metadata = (struct amdgpu_metadata){0};
  msgpack_unpacked unpacked;
  const char *fault = unpack(note, size, &unpacked);
  if (!fault)
    fault = read_root(&unpacked.data, out_metadata);
  msgpack_unpacked_destroy(&unpacked);
  if (fault)
    amdgpu_metadata_free(out_metadata);
  return fault;
}

void amdgpu_metadata_free(struct amdgpu_metadata *metadata) {
  for (size_t i = 0; i < metadata->kernel_count; i++) {
    free(metadata->kernels[i].name);
    free(metadata->kernels[i].symbol);
  }
  free(metadata->kernels);
  *metadata = (struct amdgpu_metadata){0};
}

const struct kernel_metadata *amdgpu_metadata_find(const struct amdgpu_metadata *metadata,
                                                   const char *name) {
  if (!metadata->kernel_count)
    return NULL;
  return bsearch(&(struct kernel_metadata){.name = (char *)name}, metadata->kernels,
                 metadata->kernel_count, sizeof *metadata->kernels, compare_names);
}

//===-- Signatures --------------------------------------------------------------------------===//

// A value passed as such has no kind.
static void write_parameter(const msgpack_object *map, FILE *out) {
  const msgpack_object *kind = member(map, ".value_kind", MSGPACK_OBJECT_STR);
  const msgpack_object *name = member(map, ".name", MSGPACK_OBJECT_STR);
  struct kernel_parameter parameter = {.name = name ? name->via.str.ptr : ""};
  if (is_text(kind, "global_buffer") || is_text(kind, "dynamic_shared_pointer"))
    parameter.kind = OL_KERNEL_PARAMETER_KIND_POINTER;
  if (kind && !is_hidden(kind) && read_number(map, ".offset", &parameter.offset) &&
      read_number(map, ".size", &parameter.size))
    signature_write_parameter(out, parameter, name ? name->via.str.size : 0);
}

const char *amdgpu_metadata_write_signatures(const void *note, size_t size, FILE *out) {
  msgpack_unpacked unpacked;
  const char *fault = unpack(note, size, &unpacked);
  const msgpack_object *kernels =
      fault ? NULL : member(&unpacked.data, "amdhsa.kernels", MSGPACK_OBJECT_ARRAY);
  for (size_t i = 0; kernels && i < kernels->via.array.size; i++) {
    const msgpack_object *kernel = &kernels->via.array.ptr[i];
    const msgpack_object *name = member(kernel, ".name", MSGPACK_OBJECT_STR);
    const msgpack_object *arguments = member(kernel, ".args", MSGPACK_OBJECT_ARRAY);
    if (!name || !signature_write_kernel(out, name->via.str.ptr, name->via.str.size))
      continue;
    for (size_t j = 0; arguments && j < arguments->via.array.size; j++)
      write_parameter(&arguments->via.array.ptr[j], out);
  }
  msgpack_unpacked_destroy(&unpacked);
  return fault;
}
