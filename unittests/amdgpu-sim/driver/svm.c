// Pages never move here, so of all the attributes only access has an effect.
#include "driver/svm.h"
#include "base/macros.h"
#include "gpu/byte_set.h"
#include "machine.h"
#include "report.h"

#include <errno.h>
#include <sys/mman.h>

static struct byte_set reachable[MAX_GPUS];

static int set_attribute(struct range range, struct kfd_ioctl_svm_attribute attribute) {
  static const char *const names[] = {
      [KFD_IOCTL_SVM_ATTR_PREFERRED_LOC] = "prefer",
      [KFD_IOCTL_SVM_ATTR_PREFETCH_LOC] = "prefetch to",
      [KFD_IOCTL_SVM_ATTR_ACCESS] = "access by",
      [KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE] = "access in place by",
      [KFD_IOCTL_SVM_ATTR_NO_ACCESS] = "no access by",
      [KFD_IOCTL_SVM_ATTR_SET_FLAGS] = "set flags",
      [KFD_IOCTL_SVM_ATTR_CLR_FLAGS] = "clear flags",
      [KFD_IOCTL_SVM_ATTR_GRANULARITY] = "granularity",
  };
  if (attribute.type >= COUNT_OF(names))
    return EINVAL;
  size_t size = range.end - range.begin;
  const char *name = names[attribute.type];
  if (attribute.type > KFD_IOCTL_SVM_ATTR_NO_ACCESS) {
    trace("SVM, %zu bytes: %s %#x", size, name, attribute.value);
    return 0;
  }
  bool is_location = attribute.type < KFD_IOCTL_SVM_ATTR_ACCESS;
  if (is_location && (attribute.value == KFD_IOCTL_SVM_LOCATION_SYSMEM ||
                      attribute.value == KFD_IOCTL_SVM_LOCATION_UNDEFINED)) {
    trace("SVM, %zu bytes: %s %s", size, name, attribute.value ? "no place" : "the host");
    return 0;
  }
  unsigned gpu = attribute.value - FIRST_GPU_ID;
  if (gpu >= settings[SETTING_GPUS])
    return EINVAL;
  trace("SVM, %zu bytes: %s GPU %u", size, name, gpu);
  if (attribute.type == KFD_IOCTL_SVM_ATTR_NO_ACCESS)
    byte_set_remove(&reachable[gpu], range);
  else if (!is_location)
    byte_set_add(&reachable[gpu], range);
  return 0;
}

int svm_set_attributes(struct kfd_ioctl_svm_args *request) {
  if (!settings[SETTING_SVM] || request->op != KFD_IOCTL_SVM_OP_SET_ATTR || !request->size ||
      (request->start_addr | request->size) % PAGE)
    return EINVAL;
  if (msync((void *)request->start_addr, request->size, MS_ASYNC)) // Fails at a hole.
    return EFAULT;
  struct range range = {request->start_addr, request->start_addr + request->size};
  int error = 0;
  for (uint32_t i = 0; !error && i < request->nattr; i++)
    error = set_attribute(range, request->attrs[i]);
  return error;
}

const struct buffer *svm_find(unsigned gpu, uint64_t address) {
  static struct buffer found;
  const struct range *range = range_map_at(&reachable[gpu].ranges, (void *)address);
  if (!range)
    return NULL;
  found = (struct buffer){.range = *range,
                          .bytes = (char *)range->begin,
                          .flags = BUFFER_WRITABLE | KFD_IOC_ALLOC_MEM_FLAGS_COHERENT,
                          .mapped = 1u << gpu};
  return &found;
}

void svm_forget(struct range range) {
  for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++)
    byte_set_remove(&reachable[gpu], range);
}
