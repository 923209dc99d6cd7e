#include "core/queue/work.h"

#include "core/queue/marker.h"

void work_keep(const struct work *work, struct work *out_kept, char *data) {
  *out_kept = *work;
  out_kept->named = NULL;
  if (work->command.data_size)
    out_kept->command.data = memcpy(data, work->command.data, work->command.data_size);
  if (work->kind == WORK_WAIT)
    marker_retain(work->awaited);
}

void work_drop(struct work *kept) {
  if (kept->kind == WORK_WAIT)
    marker_release_later(kept->awaited);
}
