// The routines that ask about devices and their data environments, or change those.
#include "omptarget/module.h"
#include "omptarget/table.h"
#include "omptarget/tool.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { FAILURE = -1 };

//===-- Devices -----------------------------------------------------------------------------===//

EXPORT int __tgt_get_num_devices(void) { return device_count(); }
EXPORT int omp_get_num_devices(void) { return device_count(); }
EXPORT int omp_get_initial_device(void) { return device_count(); }
EXPORT int omp_get_device_num(void) { return device_count(); }

static const char initial_device_uid[] = "INITIAL";

EXPORT const char *omp_get_uid_from_device(int number) {
  struct device *device;
  if (number == omp_invalid_device || !device_of_routine(__func__, number, &device))
    return NULL;
  return device ? device->uid : initial_device_uid;
}

EXPORT int omp_get_device_from_uid(const char *uid) {
  int count = device_count();
  for (int number = 0; uid && number <= count; number++) {
    if (!strcmp(uid, number < count ? device_at(number)->uid : initial_device_uid))
      return number;
  }
  return omp_invalid_device;
}

EXPORT int __tgt_print_device_info(int64_t number) {
  if (number < 0 || number >= device_count())
    return false;
  const struct device *device = device_at((int)number);
  printf("Device %d: %s, UID %s\n", device->number, device->name, device->uid);
  return true;
}

//===-- What is present ---------------------------------------------------------------------===//

static void lock_table(struct device *device) {
  device_prepare(device);
  pthread_mutex_lock(&device->lock);
}

// Finds a mapping once no construct is creating or ending it.
static struct mapping *find_settled(struct device *device, struct range range) {
  struct mapping *mapping;
  while ((mapping = table_find(device, range)) && mapping->owner) {
    device->is_contended = true;
    pthread_cond_wait(&device->settled, &device->lock);
  }
  return mapping;
}

static struct range range_at(const void *address, size_t size) {
  return (struct range){(uintptr_t)address, (uintptr_t)address + size};
}

static void *mapped_address(const char *routine, const void *host, int number) {
  struct device *device;
  if (!host || !device_of_routine(routine, number, &device))
    return NULL;
  if (!device)
    return (void *)host;
  lock_table(device);
  const struct mapping *mapping = find_settled(device, range_at(host, 0));
  void *address = mapping ? mapping_translate(mapping, (uintptr_t)host) : NULL;
  pthread_mutex_unlock(&device->lock);
  return address;
}

EXPORT void *omp_get_mapped_ptr(const void *host, int number) {
  return mapped_address(__func__, host, number);
}

EXPORT int omp_target_is_present(const void *host, int number) {
  return mapped_address(__func__, host, number) != NULL;
}

// Whether the range lies in an allocation of the runtime's that the device reaches.
static bool is_allocated_for(const struct device *device, struct range range) {
  const void *address = (const void *)range.begin;
  char *base;
  size_t size;
  ol_alloc_type_t type;
  ol_device_handle_t owner;
  ol_platform_handle_t platforms[2];
  if (olGetMemInfo(address, OL_MEM_INFO_BASE, sizeof base, (void *)&base) ||
      olGetMemInfo(address, OL_MEM_INFO_SIZE, sizeof size, &size) ||
      olGetMemInfo(address, OL_MEM_INFO_TYPE, sizeof type, &type) ||
      olGetMemInfo(address, OL_MEM_INFO_DEVICE, sizeof(void *), (void *)&owner) ||
      olGetDeviceInfo(owner, OL_DEVICE_INFO_PLATFORM, sizeof(void *), (void *)&platforms[0]) ||
      olGetDeviceInfo(device->handle, OL_DEVICE_INFO_PLATFORM, sizeof(void *),
                      (void *)&platforms[1]))
    return false;
  return range_contains(range_at(base, size), range) &&
         (type == OL_ALLOC_TYPE_HOST ? platforms[0] == platforms[1] : owner == device->handle);
}

EXPORT int omp_target_is_accessible(const void *host, size_t size, int number) {
  struct device *device;
  if (!host || !device_of_routine(__func__, number, &device))
    return false;
  return !device || device->reaches_host_memory || is_allocated_for(device, range_at(host, size));
}

EXPORT void ompx_dump_mapping_tables(void) {
  for (int number = 0, count = device_count(); number < count; number++) {
    struct device *device = device_at(number);
    lock_table(device);
    table_dump(device, NULL);
    pthread_mutex_unlock(&device->lock);
  }
}

//===-- Associations ------------------------------------------------------------------------===//

EXPORT int omp_target_associate_ptr(const void *host, const void *address, size_t size,
                                    size_t offset, int number) {
  NOTE_CALLER();
  struct device *device;
  if (!device_of_routine(__func__, number, &device))
    return FAILURE;
  struct range range = range_at(host, size);
  if (!device || !host || !address || range.end <= range.begin) {
    warn(NULL, "%s: it needs two pointers, a size and a device other than the initial one",
         __func__);
    return FAILURE;
  }
  char *target = (char *)address + offset;
  lock_table(device);
  const struct mapping *mapping = find_settled(device, range);
  bool is_associated =
      mapping ? mapping->kind == MAPPING_ASSOCIATED && mapping->host.begin == range.begin &&
                    mapping->host.end == range.end && mapping->address == target
              : table_add_permanent(device, MAPPING_ASSOCIATED, range, target, NULL) != NULL;
  if (mapping && !is_associated)
    warn(NULL, "%s: %zu bytes at %p overlap %s", __func__, size, host,
         describe_mapping(mapping).text);
  pthread_mutex_unlock(&device->lock);
  if (has_tool && is_associated)
    tool_operation_done((struct operation){.kind = ompt_target_data_associate,
                                           .from = (void *)host,
                                           .to = target,
                                           .to_device = device,
                                           .size = size});
  return is_associated ? 0 : FAILURE;
}

EXPORT int omp_target_disassociate_ptr(const void *host, int number) {
  NOTE_CALLER();
  struct device *device;
  if (!device_of_routine(__func__, number, &device))
    return FAILURE;
  if (!device) {
    warn(NULL, "%s: the initial device has no associations", __func__);
    return FAILURE;
  }
  lock_table(device);
  struct mapping *mapping = find_settled(device, range_at(host, 0));
  const char *problem = NULL;
  if (!mapping || mapping->kind != MAPPING_ASSOCIATED || mapping->host.begin != (uintptr_t)host)
    problem = "was not given to omp_target_associate_ptr";
  else if (mapping->counts[COUNT_HOLD])
    problem = "is held by a construct with ompx_hold";
  else
    table_discard(device, mapping);
  pthread_mutex_unlock(&device->lock);
  if (problem)
    warn(NULL, "%s: %p %s", __func__, host, problem);
  else if (has_tool)
    tool_operation_done((struct operation){
        .kind = ompt_target_data_disassociate, .from = (void *)host, .to_device = device});
  return problem ? FAILURE : 0;
}

//===-- Pausing -----------------------------------------------------------------------------===//

static void give_back(struct device *device, bool is_hard) {
  if (!device->loaded_version && !device->has_allocated)
    return;
  if (is_hard)
    modules_unload(device, NULL);
  pthread_mutex_lock(&device->lock);
  for (struct mapping *mapping;
       is_hard && (mapping = find_settled(device, (struct range){0, UINTPTR_MAX}));)
    table_discard(device, mapping);
  while (device->idle_queues.count)
    olDestroyQueue(device_take_queue(device));
  pthread_mutex_unlock(&device->lock);

  // The default pool is known only through its blocks.
  void *probe;
  ol_usm_pool_handle_t pool;
  if (olMemAlloc(device->handle, OL_ALLOC_TYPE_DEVICE, 1, &probe))
    return;
  ol_result_t error = olGetMemInfo(probe, OL_MEM_INFO_POOL, sizeof(void *), (void *)&pool);
  olMemFree(probe);
  if (!error)
    olTrimUSMPool(pool, 0);
}

// For libomp's omp_pause_resource and omp_pause_resource_all.
EXPORT int tgt_pause_resource(omp_pause_resource_t kind, int number) {
  int count = device_count();
  if (number == INITIAL_DEVICE)
    return omp_pause_resource(kind, count); // libomp knows the initial device only by this number
  if (number != ALL_DEVICES && (number < 0 || number >= count))
    return 1;
  for (int i = 0; i < count && (kind == omp_pause_soft || kind == omp_pause_hard); i++) {
    if (number == ALL_DEVICES || number == i)
      give_back(device_at(i), kind == omp_pause_hard);
  }
  return 0;
}
