#include "omptarget/indirect.h"

#include "base/arithmetic.h"

#include <string.h>

static int compare_calls(const void *left, const void *right) {
  const struct indirect_call *a = left, *b = right;
  return (a->from > b->from) - (a->from < b->from);
}

void indirect_sort(struct indirect_call *calls, size_t count) {
  qsort(calls, count, sizeof *calls, compare_calls);
}

// Each call is there twice, once for each direction. No address is both the host's and a device's.
struct indirect_entry {
  struct indirect_call call;
  const void *owner;
  bool is_from_host;
};

void indirect_add(struct device *device, const void *owner, const struct indirect_call *calls,
                  size_t count) {
  if (!count)
    return;
  pthread_rwlock_wrlock(&device->indirect_lock);
  size_t total = device->indirect_count;
  struct indirect_entry *entries = device->indirect =
      allocated(reallocarray(device->indirect, total + 2 * count, sizeof *entries));
  for (size_t i = 0; i < count; i++) {
    entries[total++] = (struct indirect_entry){calls[i], owner, true};
    entries[total++] = (struct indirect_entry){{calls[i].to, calls[i].from}, owner, false};
  }
  qsort(entries, total, sizeof *entries, compare_calls);
  device->indirect_count = total;
  pthread_rwlock_unlock(&device->indirect_lock);
}

void indirect_remove(struct device *device, const void *owner) {
  pthread_rwlock_wrlock(&device->indirect_lock);
  size_t kept = 0;
  for (size_t i = 0; i < device->indirect_count; i++) {
    if (device->indirect[i].owner != owner)
      device->indirect[kept++] = device->indirect[i];
  }
  device->indirect_count = kept;
  pthread_rwlock_unlock(&device->indirect_lock);
}

// Caller holds indirect_lock.
static uintptr_t find(const struct device *device, size_t count, uintptr_t address,
                      bool is_from_host) {
  const struct indirect_entry *entries = device->indirect;
  if (!count || address < entries[0].call.from || address > entries[count - 1].call.from)
    return address;
  const struct indirect_entry *entry = bsearch(&(struct indirect_call){.from = address}, entries,
                                               count, sizeof *entries, compare_calls);
  return entry && entry->is_from_host == is_from_host ? entry->call.to : address;
}

void indirect_translate(struct device *device, char *bytes, size_t size, bool is_on_device,
                        const struct location *location, const char *name) {
  pthread_rwlock_rdlock(&device->indirect_lock);
  size_t count = device->indirect_count;
  uintptr_t word, first = round_up((uintptr_t)bytes, sizeof word) - (uintptr_t)bytes;
  for (size_t at = first; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, bytes + at, sizeof word);
    uintptr_t address = find(device, count, word, is_on_device);
    if (address == word)
      continue;
    // No data equals a randomised address by chance. But a fixed one is a small number.
    if (word <= UINT32_MAX) {
      fatal_begin(location,
                  "%s holds %#lx, which may be a number or a pointer to an 'indirect' function",
                  describe_name(name).text, word);
      note("Link the program as position-independent (-fPIE -pie), so that the two differ.");
      fatal_end();
    }
    memcpy(bytes + at, &address, sizeof address);
  }
  pthread_rwlock_unlock(&device->indirect_lock);
}
