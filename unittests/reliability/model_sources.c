// Ordinary memory goes to a device and back, behind work that may or may not write it. Where none
// can, the source is overwritten as soon as the call returns.
#include "model.h"

#include <string.h>

struct trip {
  size_t width, height;
  char *source, *expected; // both with the source's pitch
  size_t extent;
  ol_queue_handle_t queue, other;
  size_t device, other_device;
  sem_t *gate;
  struct spinner *spinner;
};

static void write_source(void *argument) {
  const struct trip *trip = argument;
  memcpy(trip->source, trip->expected, trip->extent);
}

// Returns whether the source may be reused.
static bool put_work_ahead(struct player *player, struct trip *trip) {
  bool is_direct = below(player, 2);
  ol_queue_handle_t queue = is_direct ? trip->queue : trip->other;
  size_t device = is_direct ? trip->device : trip->other_device;
  if (is_gpu(device) && below(player, 3))
    trip->spinner = start_spinner(queue, device);

  uint32_t writer = below(player, 6);
  if (writer == 0) {
    trip->gate = shut_gate(queue);
    OK(olLaunchHostFunction(queue, write_source, trip));
  } else if (writer == 1) {
    size_t at = below(player, (uint32_t)trip->extent);
    size_t size = 1 + below(player, (uint32_t)(trip->extent - at));
    write_source(trip);
    OK(olMemFill(queue, trip->source + at, 1, "f", size));
    memset(trip->expected + at, 'f', size);
  } else if (writer == 2) {
    OK(olMemcpy(queue, trip->source, devices.host, trip->expected, devices.host, trip->extent));
  } else {
    write_source(trip);
  }
  if (!is_direct)
    follow_queue(trip->queue, queue);
  return writer > 2;
}

static void copy_rows(const struct trip *trip, char *to, ol_device_handle_t to_device,
                      size_t to_pitch, const char *from, ol_device_handle_t from_device,
                      size_t from_pitch) {
  OK(trip->height == 1 ? olMemcpy(trip->queue, to, to_device, from, from_device, trip->width)
                       : olMemcpy2D(trip->queue, to, to_device, to_pitch, from, from_device,
                                    from_pitch, trip->width, trip->height));
}

void round_trip(struct player *player) {
  size_t size = any_size(player), height = below(player, 3) ? 1 : 1 + below(player, 40);
  size_t width = (size + height - 1) / height, pitches[3];
  for (size_t i = 0; i < 3; i++)
    pitches[i] = width + (below(player, 3) ? below(player, 100) : 0);
  struct trip trip = {width, height, .extent = pitches[0] * (height - 1) + width};
  trip.source = calloc(1, trip.extent);
  trip.expected = malloc(trip.extent);
  scribble(player, trip.expected, trip.extent);
  trip.queue = new_queue(player, trip.device = any_device(player));
  trip.other = new_queue(player, trip.other_device = any_device(player));
  ol_device_handle_t owner = devices.all[below(player, 2) ? trip.device : any_device(player)];
  char *block, *back = calloc(height + 1, pitches[2]);
  OK(olMemAlloc(owner, below(player, 2) ? OL_ALLOC_TYPE_DEVICE : below(player, OL_ALLOC_TYPE_LAST),
                pitches[1] * height, (void **)&block));

  bool may_reuse = put_work_ahead(player, &trip);
  copy_rows(&trip, block, owner, pitches[1], trip.source, devices.host, pitches[0]);
  if (may_reuse)
    memset(trip.source, 'x', trip.extent);
  copy_rows(&trip, back, devices.host, pitches[2], block, owner, pitches[1]);
  OK(olMemFree(block));
  open_gate(trip.gate);
  stop_spinner(trip.spinner);
  close_queue(trip.queue);
  close_queue(trip.other);

  for (size_t row = 0; row < height; row++) {
    MUST(memcmp(back + row * pitches[2], trip.expected + row * pitches[0], width) == 0);
    for (size_t gap = width; gap < pitches[2]; gap++)
      MUST(!back[row * pitches[2] + gap]);
  }
  free(back);
  free(trip.source);
  free(trip.expected);
}
