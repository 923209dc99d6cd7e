#include "omptarget/reduction.h"

#include "base/arithmetic.h"
#include "base/macros.h"
#include "formats/openmp_device.h"
#include "omptarget/report.h"

// The most that a kernel keeps between launches. Only a reduction of a large array needs more.
enum { LARGEST_SPARE = 2 << 20 };

void reduction_free(struct reduction *reduction) {
  if (reduction)
    olMemFree(reduction->block); // at exit the driver may be gone already
  free(reduction);
}

struct reduction *reduction_take(spare_reduction *spare, const struct device *device,
                                 ol_queue_handle_t queue, uint64_t teams, size_t slot_size) {
  struct reduction *reduction = atomic_exchange(spare, NULL);
  if (reduction && reduction->teams >= teams)
    return reduction;
  reduction_free(reduction);
  size_t counters_size = round_up(reduction_counter_count(teams) * sizeof(uint32_t), CACHE_LINE);
  reduction = allocated(malloc(sizeof *reduction));
  *reduction = (struct reduction){.teams = teams, .size = counters_size + teams * slot_size};
  must_on(
      device,
      olMemAlloc(device->handle, OL_ALLOC_TYPE_DEVICE, reduction->size, (void **)&reduction->block),
      NULL, "allocate memory for a reduction");
  must_on(device,
          olMemFill(queue, reduction->block, sizeof(uint32_t), &(uint32_t){0}, counters_size), NULL,
          "set up a reduction");
  reduction->slots = reduction->block + counters_size;
  return reduction;
}

void reduction_give_back(spare_reduction *spare, struct reduction *reduction) {
  reduction_free(reduction->size > LARGEST_SPARE ? reduction : atomic_exchange(spare, reduction));
}
