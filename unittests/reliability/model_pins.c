// Parts of an arena are registered and unregistered, and its pages replaced, while kernels and
// copies use it and other queues are blocked or at work.
#include "model.h"

#include <string.h>
#include <sys/mman.h>

enum { STEPS = 40, PARTS = 2, MAX_UPLOADS = STEPS, WORD = sizeof(uint32_t) };

struct span {
  size_t at, size;
};

struct arena {
  struct player *player;
  char *bytes, *mirror; // the mirror is what it will have once its commands are done
  size_t size, device;
  struct part {
    struct span span;
    char *alias; // NULL unless it is registered
  } parts[PARTS];
  // Commands on the arena go to `queues[turn]`, and each queue waits for the one before.
  ol_queue_handle_t queues[2], blocked, running;
  size_t turn;
  sem_t *gate, *blocker;
  struct spinner *spinner;
  struct upload {
    char *block, *expected;
    size_t size;
  } uploads[MAX_UPLOADS];
  size_t upload_count;
};

static ol_device_handle_t device_of(const struct arena *arena) {
  return devices.all[arena->device];
}

static ol_queue_handle_t queue_of(const struct arena *arena) { return arena->queues[arena->turn]; }

// Whole words: all of the arena, a part as it was last registered, or anything.
static struct span any_span(struct arena *arena) {
  uint32_t kind = below(arena->player, 4), words = (uint32_t)(arena->size / WORD);
  struct span last = arena->parts[below(arena->player, PARTS)].span;
  if (kind <= 1)
    return kind && last.size ? last : (struct span){0, arena->size};
  uint32_t at = kind == 2 ? 0 : below(arena->player, words);
  return (struct span){(size_t)at * WORD, (size_t)(1 + below(arena->player, words - at)) * WORD};
}

static void stop_running(struct arena *arena) {
  stop_spinner(arena->spinner);
  arena->spinner = NULL;
}

// Finishes the commands that use the arena, and no others.
static void settle(struct arena *arena) {
  open_gate(arena->gate);
  arena->gate = NULL;
  OK(olSyncQueue(queue_of(arena)));
  OK(olSyncQueue(arena->queues[!arena->turn]));
  MUST(memcmp(arena->bytes, arena->mirror, arena->size) == 0);
  for (; arena->upload_count; arena->upload_count--) {
    const struct upload *upload = &arena->uploads[arena->upload_count - 1];
    char *back = malloc(upload->size);
    OK(olMemcpy(NULL, back, devices.host, upload->block, device_of(arena), upload->size));
    MUST(memcmp(back, upload->expected, upload->size) == 0);
    OK(olMemFree(upload->block));
    free(upload->expected);
    free(back);
  }
}

static void unregister_part(struct arena *arena, struct part *part) {
  if (part->alias)
    OK(olMemUnregister(device_of(arena), arena->bytes + part->span.at));
  part->alias = NULL;
}

static void unregister_all(struct arena *arena) {
  for (size_t i = 0; i < PARTS; i++)
    unregister_part(arena, &arena->parts[i]);
}

static void register_part(struct arena *arena) {
  struct part *part = &arena->parts[below(arena->player, PARTS)];
  struct span span = any_span(arena);
  for (struct part *other = arena->parts; other < arena->parts + PARTS; other++) {
    if (other == part ||
        (other->span.at < span.at + span.size && span.at < other->span.at + other->span.size))
      unregister_part(arena, other);
  }
  void *alias = NULL;
  ol_result_t result =
      olMemRegister(device_of(arena), arena->bytes + span.at, span.size, 0, &alias);
  // An AMD GPU refuses a range that straddles the edge of a pin which is still held. A long run
  // uses up the room for errors' texts, so only the code can tell.
  ol_platform_handle_t platform, amd = NULL;
  OK(olGetDeviceInfo(device_of(arena), OL_DEVICE_INFO_PLATFORM, sizeof(ol_platform_handle_t),
                     (void *)&platform));
  olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &amd);
  OK(platform == amd && result && result->Code == OL_ERRC_INVALID_ARGUMENT ? OL_SUCCESS : result);
  *part = (struct part){span, result ? NULL : alias};
}

static void write_anew(struct arena *arena) {
  scribble(arena->player, arena->mirror, arena->size);
  memcpy(arena->bytes, arena->mirror, arena->size);
}

// One call unmaps and maps, so no other thread can take the addresses. The pages are shared so that
// the CUDA stand-in can keep the old ones.
static void map_pages(struct arena *arena) {
  arena->bytes = mmap(arena->bytes, arena->size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | (arena->bytes ? MAP_FIXED : 0), -1, 0);
  MUST(arena->bytes != MAP_FAILED);
  write_anew(arena);
}

static void replace_pages(struct arena *arena) {
  unregister_all(arena);
  settle(arena);
  map_pages(arena);
}

static void run_kernel(struct arena *arena) {
  const struct part *part = &arena->parts[below(arena->player, PARTS)];
  if (!part->alias)
    return;
  size_t words = part->span.size / WORD, count = words < 64 ? words : 64;
  size_t first = below(arena->player, (uint32_t)(words - count + 1));
  OK(multiply_add(queue_of(arena), device_of(arena), tools[arena->device].multiply_add,
                  (uint32_t *)part->alias + first, (uint32_t)count, 3, 1));
  uint32_t *mirror = (uint32_t *)(arena->mirror + part->span.at) + first;
  for (size_t i = 0; i < count; i++)
    mirror[i] = mirror[i] * 3 + 1;
}

static void upload(struct arena *arena) {
  struct span span = any_span(arena);
  struct upload *upload = &arena->uploads[arena->upload_count++];
  upload->size = span.size;
  upload->expected = memcpy(malloc(span.size), arena->mirror + span.at, span.size);
  OK(olMemAlloc(device_of(arena), OL_ALLOC_TYPE_DEVICE, span.size, (void **)&upload->block));
  OK(olMemcpy(queue_of(arena), upload->block, device_of(arena), arena->bytes + span.at,
              devices.host, span.size));
}

static void download(struct arena *arena) {
  struct span span = any_span(arena);
  char byte = (char)below(arena->player, 256), *to = arena->bytes + span.at;
  char *filled = to;
  if (below(arena->player, 2))
    OK(olMemAlloc(device_of(arena), OL_ALLOC_TYPE_DEVICE, span.size, (void **)&filled));
  OK(olMemFill(queue_of(arena), filled, 1, &byte, span.size));
  if (filled != to) {
    OK(olMemcpy(queue_of(arena), to, devices.host, filled, device_of(arena), span.size));
    OK(olMemFree(filled));
  }
  memset(arena->mirror + span.at, byte, span.size);
}

static void change_queue(struct arena *arena) {
  follow_queue(arena->queues[!arena->turn], queue_of(arena));
  arena->turn = !arena->turn;
}

static void block_queue(struct arena *arena) {
  if (!arena->gate)
    arena->gate = shut_gate(queue_of(arena));
}

// A kernel that could use the present registrations, but does not, and is held until the end.
static void add_blocked_kernel(struct arena *arena) {
  if (!arena->blocker)
    arena->blocker = shut_gate(arena->blocked);
  launch_one(arena->blocked, arena->device, tools[arena->device].trap_if, &(uint32_t){0}, WORD);
}

static void add_running_kernel(struct arena *arena) {
  stop_running(arena);
  arena->spinner =
      start_spinner(below(arena->player, 2) ? arena->running : queue_of(arena), arena->device);
}

// The arena is ordinary memory again, whatever pins are left, and no command can write it.
static void reuse_source(struct arena *arena) {
  replace_pages(arena);
  if (is_gpu(arena->device)) {
    stop_running(arena);
    OK(olSyncQueue(arena->running));
    add_running_kernel(arena);
    follow_queue(queue_of(arena), arena->running);
  }
  upload(arena);
  write_anew(arena);
}

void use_pins(struct player *player) {
  static void (*const steps[])(struct arena *arena) = {register_part,
                                                       register_part,
                                                       register_part,
                                                       unregister_all,
                                                       replace_pages,
                                                       run_kernel,
                                                       run_kernel,
                                                       run_kernel,
                                                       upload,
                                                       upload,
                                                       upload,
                                                       download,
                                                       change_queue,
                                                       add_running_kernel,
                                                       add_blocked_kernel,
                                                       block_queue,
                                                       settle,
                                                       reuse_source};
  struct arena arena = {player, .size = (any_size(player) + WORD - 1) / WORD * WORD};
  arena.device = any_device(player);
  arena.mirror = malloc(arena.size);
  ol_queue_handle_t *queues[] = {arena.queues, arena.queues + 1, &arena.blocked, &arena.running};
  for (size_t i = 0; i < 4; i++)
    *queues[i] = new_queue(player, arena.device);
  map_pages(&arena);
  for (size_t i = 0; i < STEPS; i++)
    steps[below(player, sizeof steps / sizeof *steps)](&arena);
  unregister_all(&arena);
  stop_running(&arena);
  settle(&arena);
  open_gate(arena.blocker);
  for (size_t i = 0; i < 4; i++)
    close_queue(*queues[i]);
  munmap(arena.bytes, arena.size);
  free(arena.mirror);
}
