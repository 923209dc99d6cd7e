#include "chain.h"

#include "base/arithmetic.h"
#include "base/stale_pins.h"
#include "kernels/transfer.h"
#include "module.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>

enum {
  // The driver takes 10 MiB for these, and another 2 MiB for each 1,200 nodes past the first 1,000.
  // Unlike room for more graphs, it gets that without waiting for running kernels.
  CACHED_CHAINS = 96,
  // Well above what they were seen to take, since another driver may take more.
  MOST_CACHED_BYTES = 64 * MIB,
  // A chain is built once the launches that it could have served would have paid for it. It costs
  // 27 us and 3 us for each node, and saves 1 to 2 us for each launch.
  BUILD_LAUNCHES = 24,
  BUILD_LAUNCHES_PER_NODE = 2,
  // That count starts anew after this many launches without the sequence. Otherwise those that
  // recur only by chance would fill the cache.
  RECURRENCE_LAUNCHES = 4096,
  // A chain is replaced only after this many launches without it. So a program with more sequences
  // than fit spends at most 0.4 us for each launch on building.
  STALE_LAUNCHES = 32768,
  // How many sequences without a chain are counted at once.
  CANDIDATES = 1024,
  // Launches in no fixed order still repeat two at a time.
  PAIR = 2,
  // The largest copy or fill that joins a chain. It bounds the compute units that one takes.
  CHAINED_TRANSFER_BYTES = 64 * KIB,
};

struct node {
  struct plugin_kernel *kernel;
  uint64_t shape; // see `cuda_shape_of`
  CUgraphNode handle;
  // What the driver has for it now.
  ol_dimensions_t group_count;
  char *arguments;
};

struct chain {
  CUgraphExec exec; // of `graph`, or else of the cache's placeholder; NULL if the place has no room
  CUgraph graph;
  size_t count;
  struct node *nodes;           // followed by their arguments
  struct plugin_stream *stream; // the last to use it, or NULL
  uint64_t last_step;           // of that stream
  uint64_t last_use;            // by the cache's `launches`
};

struct chain_cache {
  CUgraph placeholder;
  struct plugin_kernel transfer_kernel;
  atomic_bool is_retired; // none of its chains is to be used again, whatever `hashes` says
  // Guards the rest. A chain that is running stays as it is, so its stream patches it with no lock.
  pthread_mutex_t lock;
  uint64_t launches;
  uint64_t hashes[CACHED_CHAINS]; // of each chain's sequence, or 0 if it is not to be used
  struct chain chains[CACHED_CHAINS];
  struct candidate {
    uint32_t hash, launches;
    uint64_t last_seen; // by `launches` above
  } candidates[CANDIDATES];
};

//===-- Sequences ---------------------------------------------------------------------------===//

// Never 0.
static uint64_t hash_of(const struct command *launches, size_t count) {
  uint64_t hash = 0;
  for (size_t i = 0; i < count; i++) {
    hash = (hash + (uintptr_t)launches[i].launch.kernel + cuda_shape_of(&launches[i])) *
           0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash | (uint64_t)1 << 63;
}

static bool is_for(const struct chain *chain, const struct command *launches, size_t count) {
  if (chain->count != count)
    return false;
  for (size_t i = 0; i < count; i++) {
    if (chain->nodes[i].kernel != launches[i].launch.kernel ||
        chain->nodes[i].shape != cuda_shape_of(&launches[i]))
      return false;
  }
  return true;
}

//===-- One chain ---------------------------------------------------------------------------===//

// It points into itself, so it is filled in where it lies.
struct node_parameters {
  CUDA_KERNEL_NODE_PARAMS driver;
  size_t size;
  void *extra[5];
};

static void describe(CUfunction function, const struct command *command,
                     struct node_parameters *out) {
  const struct launch *launch = &command->launch;
  ol_dimensions_t groups = launch->group_count, items = launch->group_size;
  *out = (struct node_parameters){{function, groups.x, groups.y, groups.z, items.x, items.y,
                                   items.z, launch->dynamic_local_memory,
                                   .extra = command->data_size ? out->extra : NULL},
                                  command->data_size,
                                  {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)command->data,
                                   CU_LAUNCH_PARAM_BUFFER_SIZE, &out->size, CU_LAUNCH_PARAM_END}};
}

static void remember(struct node *node, const struct command *command) {
  node->group_count = command->launch.group_count;
  if (command->data_size)
    memcpy(node->arguments, command->data, command->data_size);
}

static bool is_up_to_date(const struct node *node, const struct command *command) {
  ol_dimensions_t had = node->group_count, wanted = command->launch.group_count;
  return had.x == wanted.x && had.y == wanted.y && had.z == wanted.z &&
         (!command->data_size || memcmp(node->arguments, command->data, command->data_size) == 0);
}

static void clear(struct chain *chain) {
  if (chain->exec)
    cuda.GraphExecDestroy(chain->exec);
  if (chain->graph)
    cuda.GraphDestroy(chain->graph);
  free(chain->nodes);
  *chain = (struct chain){0};
}

static bool instantiate(struct chain *chain, CUgraph graph) {
  AVOID_STALE_PINS();
  CUgraphExec exec;
  if (cuda.GraphInstantiateWithFlags(&exec, graph, 0))
    return false;
  chain->exec = exec;
  return true;
}

// Fills an empty place. On failure, that is left for `clear`.
static bool build(struct chain *chain, const struct command *launches, size_t count) {
  size_t size = count * sizeof(struct node);
  for (size_t i = 0; i < count; i++)
    size += launches[i].data_size;
  CUgraph graph;
  if (!(chain->nodes = malloc(size)) || cuda.GraphCreate(&graph, 0))
    return false;
  chain->graph = graph;
  char *arguments = (char *)(chain->nodes + count);
  for (size_t i = 0; i < count; arguments += launches[i++].data_size) {
    struct node *node = &chain->nodes[i];
    *node = (struct node){launches[i].launch.kernel, cuda_shape_of(&launches[i]),
                          .arguments = arguments};
    remember(node, &launches[i]);
    struct node_parameters parameters;
    describe(node->kernel->function, &launches[i], &parameters);
    if (cuda.GraphAddKernelNode(&node->handle, graph, i ? &node[-1].handle : NULL, i > 0,
                                &parameters.driver))
      return false;
  }
  chain->count = count;
  return instantiate(chain, graph);
}

// Launches of the chain that are in flight keep the arguments that they had.
static bool patch_and_launch(struct chain *chain, struct plugin_stream *stream,
                             const struct command *launches) {
  for (size_t i = 0; i < chain->count; i++) {
    struct node *node = &chain->nodes[i];
    if (is_up_to_date(node, &launches[i]))
      continue;
    struct node_parameters parameters;
    describe(node->kernel->function, &launches[i], &parameters);
    if (cuda.GraphExecKernelNodeSetParams(chain->exec, node->handle, &parameters.driver))
      return false;
    remember(node, &launches[i]);
  }
  return cuda.GraphLaunch(chain->exec, stream->handle) == CUDA_SUCCESS;
}

//===-- The cache; the caller holds its lock ------------------------------------------------===//

static bool is_running(const struct chain *chain) {
  return chain->stream && chain->stream->finished_steps < chain->last_step;
}

// Ends a chain that is not running, and keeps its room in the driver.
static void vacate(struct chain_cache *cache, struct chain *chain) {
  cache->hashes[chain - cache->chains] = 0;
  clear(chain);
  instantiate(chain, cache->placeholder);
}

// The stream's own chain for a sequence, or else one that no stream is running, or NULL.
static struct chain *find(struct chain_cache *cache, const struct plugin_stream *stream,
                          uint64_t hash, const struct command *launches, size_t count) {
  struct chain *found = NULL;
  for (size_t i = 0; i < CACHED_CHAINS; i++) {
    struct chain *chain = &cache->chains[i];
    if (cache->hashes[i] != hash || !is_for(chain, launches, count))
      continue;
    if (chain->stream == stream)
      return chain;
    if (!is_running(chain))
      found = chain;
  }
  return found;
}

// Counts a sequence that has no chain, and returns whether it has now earned one.
static bool has_earned_chain(struct chain_cache *cache, uint64_t hash, size_t count) {
  struct candidate *candidate = &cache->candidates[hash % CANDIDATES];
  if (candidate->hash != hash >> 32 || cache->launches - candidate->last_seen > RECURRENCE_LAUNCHES)
    *candidate = (struct candidate){.hash = (uint32_t)(hash >> 32)};
  candidate->last_seen = cache->launches;
  candidate->launches += count;
  if (candidate->launches < BUILD_LAUNCHES + BUILD_LAUNCHES_PER_NODE * count)
    return false;
  candidate->launches = 0;
  return true;
}

// A place with no usable chain, or else the least recently used of the chains that may give way to
// one of `count` nodes, or NULL. Pairs can be many and save little, so they give way to any other.
static struct chain *find_place(struct chain_cache *cache, size_t count) {
  struct chain *oldest = NULL;
  for (size_t i = 0; i < CACHED_CHAINS; i++) {
    struct chain *chain = &cache->chains[i];
    if (!chain->exec || is_running(chain))
      continue;
    if (!cache->hashes[i])
      return chain;
    bool gives_way = cache->launches - chain->last_use >= STALE_LAUNCHES ||
                     (chain->count == PAIR && count != PAIR);
    if (gives_way && (!oldest || chain->last_use < oldest->last_use))
      oldest = chain;
  }
  return oldest;
}

// The driver has refused a graph of these, perhaps for what one of their kernels is.
static void avoid_graphs(const struct command *launches, size_t count) {
  for (size_t i = 0; i < count; i++)
    launches[i].launch.kernel->avoids_graphs = true;
}

static struct chain *find_or_build(struct chain_cache *cache, const struct plugin_stream *stream,
                                   const struct command *launches, size_t count) {
  if (cache->is_retired && atomic_exchange(&cache->is_retired, false))
    memset(cache->hashes, 0, sizeof cache->hashes);
  uint64_t hash = hash_of(launches, count);
  struct chain *chain = find(cache, stream, hash, launches, count);
  if (chain || !has_earned_chain(cache, hash, count) || !(chain = find_place(cache, count)))
    return chain;
  clear(chain);
  if (!build(chain, launches, count)) {
    vacate(cache, chain);
    avoid_graphs(launches, count);
    return NULL;
  }
  cache->hashes[chain - cache->chains] = hash;
  return chain;
}

//===-- Copies and fills --------------------------------------------------------------------===//

// Whether it would need a free SM outside a chain too. The others proceed while another stream's
// kernel fills the GPU, and that kernel may be waiting for them. Nor can they be copy nodes: those
// save nothing, and one of 4 bytes was seen to wait for such a kernel too.
static bool is_plainly_a_kernel(const struct command *command) {
  if (command->kind == COMMAND_FILL)
    return cuda_fill_is_kernel(command);
  return command->kind == COMMAND_COPY && command->transfer.target.owner &&
         command->transfer.source.owner;
}

bool cuda_can_batch(const struct plugin_stream *stream, const struct command *command) {
  const struct plugin_device *root = stream->root;
  if (root->has_faulted)
    return false;
  if (command->kind == COMMAND_LAUNCH) {
    const struct plugin_kernel *kernel = command->launch.kernel;
    return cuda_has_accepted(kernel, cuda_shape_of(command)) && !kernel->avoids_graphs;
  }
  const struct transfer *row = &command->transfer;
  return is_plainly_a_kernel(command) && row->height == 1 && row->width <= CHAINED_TRANSFER_BYTES &&
         command->data_size <= TRANSFER_INLINE_BYTES &&
         !root->chains->transfer_kernel.avoids_graphs;
}

// A launch that does the same as a copy or fill. It points to `arguments`.
static struct command launch_for(struct chain_cache *cache, const struct command *command,
                                 struct transfer_arguments *arguments) {
  const struct transfer *row = &command->transfer;
  *arguments = (struct transfer_arguments){
      .target = (uintptr_t)row->target.address,
      .source = command->kind == COMMAND_COPY ? (uintptr_t)row->source.address : 0,
      .size = (uint32_t)row->width,
      .period = (uint32_t)command->data_size};
  if (command->data_size)
    memcpy(arguments->data, command->data, command->data_size);
  uint32_t groups = divide_up(row->width / transfer_unit(arguments), TRANSFER_GROUP_ITEMS);
  return (struct command){
      .kind = COMMAND_LAUNCH,
      .data = arguments,
      .data_size = sizeof *arguments,
      .launch = {&cache->transfer_kernel, {groups, 1, 1}, {TRANSFER_GROUP_ITEMS, 1, 1}, 0, false}};
}

//===-- Submitting --------------------------------------------------------------------------===//

// Returns whether the launches went to the stream.
static bool submit_as_chain(struct plugin_stream *stream, const struct command *launches,
                            size_t count) {
  struct chain_cache *cache = stream->root->chains;
  pthread_mutex_lock(&cache->lock);
  struct chain *chain = find_or_build(cache, stream, launches, count);
  if (chain || count == 1) // each launch is counted once
    cache->launches += count;
  if (chain) {
    chain->stream = stream;
    chain->last_step = stream->steps + 1;
    chain->last_use = cache->launches;
  }
  pthread_mutex_unlock(&cache->lock);
  if (!chain)
    return false;
  if (!patch_and_launch(chain, stream, launches)) {
    avoid_graphs(launches, count);
    return false;
  }
  cuda_count_step(stream);
  cuda_note_submitted(stream);
  return true;
}

// A batch on its way to the stream.
struct submission {
  struct plugin_stream *stream;
  const struct command *commands;
  const struct command *launches; // the same, with a launch in place of each copy and fill
  size_t taken;
};

// Submits the next `count` commands. If they have no chain they are cut into pieces, and those
// likewise. A kernel in a chain of 1: 2.2 us, 4: 1.4 us, 8: 1.2 us, 32: 1.1 us.
static ol_result_t submit_piece(struct submission *batch, size_t count) {
  size_t end = batch->taken + count;
  if (!submit_as_chain(batch->stream, &batch->launches[batch->taken], count)) {
    if (count == 1)
      TRY(cuda_submit(batch->stream, &batch->commands[batch->taken]));
    size_t length = count > BATCH_STEP ? BATCH_STEP : count > PAIR ? PAIR : 1;
    while (count > 1 && batch->taken < end)
      TRY(submit_piece(batch, smaller(end - batch->taken, length)));
  }
  batch->taken = end;
  return OL_SUCCESS;
}

ol_result_t cuda_submit_batch(struct plugin_stream *stream, const struct command *commands,
                              size_t count, size_t *out_taken) {
  struct command launches[BATCH_COMMANDS];
  struct transfer_arguments arguments[BATCH_COMMANDS];
  struct submission batch = {stream, commands, commands, 0};
  for (size_t i = 0; i < count; i++) {
    if (commands[i].kind == COMMAND_LAUNCH)
      continue;
    if (batch.launches == commands)
      batch.launches = memcpy(launches, commands, count * sizeof *launches);
    launches[i] = launch_for(stream->root->chains, &commands[i], &arguments[i]);
  }
  IN_CONTEXT(stream->root->context);
  ol_result_t result = submit_piece(&batch, count);
  *out_taken = batch.taken;
  return result;
}

//===-- Opening and forgetting --------------------------------------------------------------===//

// Gives each place that has no room a placeholder. Returns whether all of them have room now.
static bool take_room(struct chain_cache *cache) {
  for (struct chain *chain = cache->chains; chain < cache->chains + CACHED_CHAINS; chain++) {
    if (!chain->exec && !instantiate(chain, cache->placeholder))
      return false;
  }
  return true;
}

// The placeholders are never launched, so any kernel will do.
static bool fill_with_placeholders(struct chain_cache *cache) {
  struct transfer_arguments arguments;
  struct command any = {COMMAND_COPY, .transfer.width = 1};
  struct command launch = launch_for(cache, &any, &arguments);
  struct node_parameters parameters;
  describe(cache->transfer_kernel.function, &launch, &parameters);
  CUgraph graph;
  if (cuda.GraphCreate(&graph, 0))
    return false;
  cache->placeholder = graph;
  return !cuda.GraphAddKernelNode(&(CUgraphNode){0}, graph, NULL, 0, &parameters.driver) &&
         take_room(cache);
}

// A graph's kernels run in the context that they were loaded in, so a sub-device has no chains.
enum batching cuda_open_batches(struct plugin_device *device) {
  if (device != device->root || !device->fill_kernel || !cuda.GraphAddKernelNode ||
      !cuda.GraphExecKernelNodeSetParams || !(device->chains = calloc(1, sizeof *device->chains)))
    return BATCHING_NONE;
  struct chain_cache *cache = device->chains;
  short_mutex_init(&cache->lock);
  IN_CONTEXT(device->context);
  if (cuda.ModuleGetFunction(&cache->transfer_kernel.function, device->fill_module,
                             TRANSFER_KERNEL_NAME) ||
      !fill_with_placeholders(cache))
    cuda_chains_close(device);
  return device->chains ? BATCHING_BURSTS : BATCHING_NONE;
}

void cuda_chains_close(struct plugin_device *root) {
  struct chain_cache *cache = root->chains;
  if (!cache)
    return;
  for (size_t i = 0; i < CACHED_CHAINS; i++)
    clear(&cache->chains[i]);
  if (cache->placeholder)
    cuda.GraphDestroy(cache->placeholder);
  free(cache);
  root->chains = NULL;
}

void cuda_chains_forget_stream(struct plugin_stream *stream) {
  struct chain_cache *cache = stream->root->chains;
  if (!cache)
    return;
  pthread_mutex_lock(&cache->lock);
  for (size_t i = 0; i < CACHED_CHAINS; i++) {
    if (cache->chains[i].stream == stream)
      cache->chains[i].stream = NULL;
  }
  pthread_mutex_unlock(&cache->lock);
}

void cuda_chains_forget_kernels(struct plugin_device *root, struct plugin_kernel *kernels) {
  struct chain_cache *cache = root->chains;
  if (!cache)
    return;
  pthread_mutex_lock(&cache->lock);
  for (struct plugin_kernel *kernel = kernels; kernel; kernel = kernel->next)
    kernel->is_unloading = true;
  for (struct chain *chain = cache->chains; chain < cache->chains + CACHED_CHAINS; chain++) {
    for (size_t i = 0; i < chain->count; i++) {
      if (chain->nodes[i].kernel->is_unloading)
        vacate(cache, chain);
    }
  }
  pthread_mutex_unlock(&cache->lock);
}

void cuda_chains_retire(struct plugin_device *root) {
  if (root->chains && !root->chains->is_retired)
    root->chains->is_retired = true;
}

//===-- Giving way to an allocation ---------------------------------------------------------===//

size_t cuda_chains_bytes(struct plugin_device *root) {
  struct chain_cache *cache = root->chains;
  if (!cache)
    return 0;
  bool has_room = false;
  pthread_mutex_lock(&cache->lock);
  for (size_t i = 0; i < CACHED_CHAINS; i++)
    has_room |= cache->chains[i].exec != NULL;
  pthread_mutex_unlock(&cache->lock);
  return has_room ? MOST_CACHED_BYTES : 0;
}

void cuda_chains_empty(struct plugin_device *root) {
  struct chain_cache *cache = root->chains;
  IN_CONTEXT(root->context);
  pthread_mutex_lock(&cache->lock);
  for (size_t i = 0; i < CACHED_CHAINS; i++) {
    if (!is_running(&cache->chains[i])) {
      cache->hashes[i] = 0;
      clear(&cache->chains[i]);
    }
  }
  pthread_mutex_unlock(&cache->lock);
}

void cuda_chains_restore(struct plugin_device *root) {
  struct chain_cache *cache = root->chains;
  if (!cache)
    return;
  IN_CONTEXT(root->context);
  pthread_mutex_lock(&cache->lock);
  take_room(cache);
  pthread_mutex_unlock(&cache->lock);
}
