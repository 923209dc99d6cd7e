#include "gpu/dispatch.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

// A further work-group starts whenever one outlasts a turn, up to what the GPU could hold. So
// groups that wait for each other get on, and the others run one by one in a warm cache.
enum { INSTRUCTIONS_PER_TURN = 20000, MAX_RESIDENT_WAVES = COMPUTE_UNITS * WAVES_PER_UNIT };
enum { SEGMENT_GRANULE = 16, JUNK = 0xa5 };

// The bits of a descriptor's `properties`, each of which asks for some initial scalar registers.
enum { SCRATCH_BUFFER, PACKET, QUEUE, ARGUMENTS, DISPATCH_ID, FLAT_SCRATCH, PRIVATE_SIZE };

struct group {
  struct list node;
  unsigned wave_count;
  struct wave *waves[MAX_GROUP_SIZE / LANES];
  _Alignas(16) char local[];
};

struct dispatch {
  struct packet *packet;
  struct buffer packet_copy; // The kernel reads this, since its slot in the ring may be reused.
  uint64_t queue_header;
  struct footprint footprint;
  enum wave_state injected;
  uint32_t grid[3], group_size[3];
  uint32_t next_group[3];
  bool all_started;
  struct list groups;
  unsigned resident_waves;
};

static struct wave *spare_waves;

static uint32_t round_up(uint32_t size) { return (size + SEGMENT_GRANULE - 1) & -SEGMENT_GRANULE; }

// Its registers and private memory hold whatever the last wave left there.
static struct wave *take_wave(uint32_t private_size) {
  struct wave *wave = spare_waves;
  if (wave)
    spare_waves = wave->next_spare;
  else
    wave = allocate(sizeof *wave);
  // An odd number of cache lines, so that the lanes do not all fall into one set of the cache.
  wave->private_stride = ((private_size + 63) & -64) | 64;
  wave->private_size = private_size;
  if (wave->private_capacity < wave->private_stride) {
    free(wave->private);
    wave->private = allocate((size_t)wave->private_stride * LANES);
    wave->private_capacity = wave->private_stride;
  }
  return wave;
}

static void set_scalars(struct wave *wave, const struct dispatch *dispatch, unsigned wave_index,
                        unsigned wave_count) {
  const struct packet *packet = dispatch->packet;
  const struct {
    unsigned count;
    uint64_t values[2];
  } requests[] = {
      [SCRATCH_BUFFER] = {4, {SCRATCH_DESCRIPTOR}},
      [PACKET] = {2, {dispatch->packet_copy.range.begin}},
      [QUEUE] = {2, {dispatch->queue_header}},
      [ARGUMENTS] = {2, {(uint64_t)packet->bytes.dispatch.kernarg_address}},
      [DISPATCH_ID] = {2, {packet->index}},
      [FLAT_SCRATCH] = {2, {0}},
      [PRIVATE_SIZE] = {1, {wave->private_size}},
  };
  uint32_t *next = wave->s, resources = packet->kernel.resources2;
  for (unsigned i = 0; i < COUNT_OF(requests); i++)
    for (unsigned j = 0; packet->kernel.properties >> i & 1 && j < requests[i].count; j++)
      *next++ = (uint32_t)(requests[i].values[j / 2] >> j % 2 * 32);

  next = wave->s + (resources >> 1 & 31);
  for (unsigned i = 0; i < 3; i++)
    if (resources >> (7 + i) & 1)
      *next++ = dispatch->next_group[i];
  if (resources >> 10 & 1)
    *next++ = (uint32_t)!wave_index << 31 | wave_count;
  if (resources & 1)
    *next = 0; // The offset of the wave's private memory, which here is all its own.
}

// gfx90a packs a work-item's three coordinates into v0.
static void set_lanes(struct wave *wave, const uint32_t size[3], unsigned first_item) {
  uint32_t x = first_item % size[0], y = first_item / size[0] % size[1];
  uint32_t z = first_item / size[0] / size[1];
  uint64_t exec = 0;
  for (unsigned lane = 0; lane < LANES && z < size[2]; lane++) {
    wave->v[0][lane] = x | y << 10 | z << 20;
    exec |= UINT64_C(1) << lane;
    if (++x < size[0])
      continue;
    x = 0;
    if (++y == size[1])
      y = 0, z++;
  }
  wave_set_pair(wave, EXEC, exec);
}

static void advance(struct dispatch *dispatch) {
  for (unsigned i = 0; i < 3; i++) {
    if ((uint64_t)++dispatch->next_group[i] * dispatch->group_size[i] < dispatch->grid[i])
      return;
    dispatch->next_group[i] = 0;
  }
  dispatch->all_started = true;
}

static void start_group(struct dispatch *dispatch) {
  const struct packet *packet = dispatch->packet;
  uint32_t size[3];
  for (unsigned i = 0; i < 3; i++) {
    uint32_t left = dispatch->grid[i] - dispatch->next_group[i] * dispatch->group_size[i];
    size[i] = left < dispatch->group_size[i] ? left : dispatch->group_size[i];
  }
  unsigned wave_count = (size[0] * size[1] * size[2] + LANES - 1) / LANES;
  if (dispatch->resident_waves + wave_count > MAX_RESIDENT_WAVES)
    return;

  uint32_t local_size = round_up(packet->bytes.dispatch.group_segment_size);
  struct group *group = allocate(sizeof *group + local_size);
  memset(group->local, JUNK, local_size);
  group->wave_count = wave_count;
  for (unsigned i = 0; i < wave_count; i++) {
    struct wave *wave = take_wave(round_up(packet->bytes.dispatch.private_segment_size));
    wave->packet = packet;
    wave->footprint = &dispatch->footprint;
    wave->gpu = packet->queue->gpu;
    wave->local = group->local;
    wave->local_size = local_size;
    wave->state = WAVE_RUNNING;
    wave->pc = packet->bytes.dispatch.kernel_object + packet->kernel.entry_offset;
    wave->mode = packet->kernel.resources1 >> 12 & 0xff;
    set_scalars(wave, dispatch, i, wave_count);
    set_lanes(wave, size, i * LANES);
    group->waves[i] = wave;
  }
  list_prepend(&dispatch->groups, &group->node);
  dispatch->resident_waves += wave_count;
  advance(dispatch);
}

static void end_group(struct dispatch *dispatch, struct group *group) {
  for (unsigned i = 0; i < group->wave_count; i++) {
    group->waves[i]->next_spare = spare_waves;
    spare_waves = group->waves[i];
  }
  dispatch->resident_waves -= group->wave_count;
  list_remove(&group->node);
  free(group);
}

// Gives each wave a share of `*budget`, from a seeded one on, and opens a barrier that all reached.
static enum wave_state run_waves(struct group *group, int *budget) {
  unsigned count = group->wave_count, running = 0, waiting = 0;
  for (unsigned i = 0, first = engine_random(count); i < count; i++) {
    struct wave *wave = group->waves[(first + i) % count];
    if (wave->state == WAVE_RUNNING)
      *budget -= (int)wave_run(wave, INSTRUCTIONS_PER_TURN / 4 / count);
    if (wave->state > WAVE_ENDED)
      return wave->state;
    running += wave->state == WAVE_RUNNING;
    waiting += wave->state == WAVE_AT_BARRIER;
  }
  for (unsigned i = 0; !running && i < count; i++)
    if (group->waves[i]->state == WAVE_AT_BARRIER)
      group->waves[i]->state = WAVE_RUNNING;
  return running || waiting ? WAVE_RUNNING : WAVE_ENDED;
}

static enum wave_state inject(const struct dispatch *dispatch) {
  const struct queue *queue = dispatch->packet->queue;
  bool is_fault = dispatch->injected == WAVE_FAULTED;
  report("injected a %s into kernel %u", is_fault ? "memory fault" : "queue error",
         settings[is_fault ? SETTING_MEMORY_FAULT : SETTING_QUEUE_ERROR]);
  if (is_fault)
    engine_fault(queue->gpu, 0xbad000, (struct kfd_memory_exception_failure){.NotPresent = 1});
  return dispatch->injected;
}

enum wave_state dispatch_run(struct dispatch *dispatch) {
  if (dispatch->injected != WAVE_RUNNING)
    return inject(dispatch);
  if (!dispatch->all_started)
    start_group(dispatch);
  for (int budget = INSTRUCTIONS_PER_TURN; budget > 0;) {
    if (list_empty(&dispatch->groups)) {
      if (dispatch->all_started)
        return WAVE_ENDED;
      start_group(dispatch);
    }
    struct group *group = CONTAINER_OF(dispatch->groups.next, struct group, node);
    enum wave_state state = run_waves(group, &budget);
    if (state == WAVE_ENDED) {
      end_group(dispatch, group);
    } else if (state != WAVE_RUNNING) {
      return state;
    } else {
      list_remove(&group->node);
      list_append(&dispatch->groups, &group->node);
    }
  }
  return WAVE_RUNNING;
}

// ROCr's own copy and fill kernels declare no arguments, and their code follows a long header.
static bool belongs_to_rocr(const struct kernel_descriptor *kernel) {
  return !kernel->argument_size && kernel->entry_offset == 256;
}

static enum wave_state fault_to_inject(const struct packet *packet) {
  static uint64_t kernel_count;
  if (belongs_to_rocr(&packet->kernel))
    return WAVE_RUNNING;
  kernel_count++;
  return kernel_count == settings[SETTING_MEMORY_FAULT]  ? WAVE_FAULTED
         : kernel_count == settings[SETTING_QUEUE_ERROR] ? WAVE_ILLEGAL
                                                         : WAVE_RUNNING;
}

struct dispatch *dispatch_create(struct packet *packet, uint64_t queue_header) {
  const hsa_kernel_dispatch_packet_t *p = &packet->bytes.dispatch;
  struct dispatch *dispatch = allocate(sizeof *dispatch);
  *dispatch = (struct dispatch){
      .packet = packet,
      .queue_header = queue_header,
      .footprint = {.queue = packet->queue, .index = packet->index, .release = packet->release},
      .injected = fault_to_inject(packet),
      .grid = {p->grid_size_x, p->grid_size_y, p->grid_size_z},
      .group_size = {p->workgroup_size_x, p->workgroup_size_y, p->workgroup_size_z}};
  list_init(&dispatch->groups);
  memory_lend(&dispatch->packet_copy, &packet->bytes, sizeof packet->bytes);
  coherence_begin(&dispatch->footprint);
  return dispatch;
}

struct packet *dispatch_destroy(struct dispatch *dispatch) {
  struct packet *packet = dispatch->packet;
  FOR_LIST (node, &dispatch->groups)
    end_group(dispatch, CONTAINER_OF(node, struct group, node));
  coherence_end(&dispatch->footprint);
  memory_withdraw(&dispatch->packet_copy);
  free(dispatch);
  return packet;
}
