#include "omptarget/read_only.h"

#include "omptarget/library.h"

#include <link.h>

// The lists of segments are sorted, and no two of their ranges overlap.
static int compare_ranges(const void *left, const void *right) {
  const struct range *a = left, *b = right;
  return (a->begin >= b->end) - (a->end <= b->begin);
}

static int list_segments(struct dl_phdr_info *object, size_t size, void *argument) {
  (void)size;
  struct device *device = argument;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    uintptr_t begin = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_memsz && (segment->p_type == PT_GNU_RELRO ||
                             (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))))
      *VECTOR_ADD(device->read_only) = (struct range){begin, begin + segment->p_memsz};
  }
  return 0;
}

static void refresh(struct device *device) {
  device->read_only_version = libraries_version;
  device->read_only.count = 0;
  dl_iterate_phdr(list_segments, device);
  qsort(device->read_only.data, device->read_only.count, sizeof(struct range), compare_ranges);
}

static bool is_listed(const struct device *device, uintptr_t address) {
  return bsearch(&(struct range){address, address + 1}, device->read_only.data,
                 device->read_only.count, sizeof(struct range), compare_ranges);
}

// A region can name only the constants of libraries that were loaded when its own registered, so
// the list lacks none. But a library may have gone since, and left its addresses to other data.
bool is_read_only(struct device *device, uintptr_t address) {
  if (device->read_only_version == libraries_version && !is_listed(device, address))
    return false;
  refresh(device);
  return is_listed(device, address);
}
