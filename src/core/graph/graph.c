// Graphs: a queue's commands, recorded so that they can be enqueued again.
//
// A launch is kept as work that has been checked. A copy or a fill is kept as the application gave
// it, and is planned at each replay, since its route depends on what is pinned and pending by then.
// So a graph holds no memory, and every rule of the queue applies to a replay as it does to any
// call. Its speed comes from the queue's batch, which gets each run of launches, and of small
// copies and fills, in one piece.
#include "core/memory/place.h"
#include "core/object/checker.h"
#include "core/program/program.h"
#include "core/queue/queue.h"

#include <stdlib.h>

struct step {
  struct work work; // its data is from malloc, and its kernel or its devices have a reference
  struct place_identity target, source; // of a copy or a fill
};

// While it is being recorded it has no handle, and its queue's lock guards it.
struct graph {
  struct recorder recorder;
  struct device *device; // with a reference
  struct step *steps;
  size_t *launches; // the indices of those steps that are launches
  size_t step_count, launch_count, capacity;
  pthread_mutex_t lock; // once it has a handle, guards what the launches' commands hold
};

static bool is_launch(const struct work *work) { return work->type == OL_COMMAND_KERNEL_LAUNCH; }

static void graph_destroy(void *object) {
  struct graph *graph = object;
  for (size_t i = 0; i < graph->step_count; i++) {
    const struct work *work = &graph->steps[i].work;
    free((void *)work->command.data);
    if (is_launch(work))
      object_release(work->kernel);
    if (work->kind == WORK_UNPLANNED) {
      object_release(work->target);
      object_release(work->source);
    }
  }
  object_release(graph->device);
  free(graph->steps);
  free(graph->launches);
  free(graph);
}

// Makes the command point to a copy of its data, or to NULL if it has none.
static ol_result_t own_data(struct command *command) {
  void *copy = command->data_size ? malloc(command->data_size) : NULL;
  if (command->data_size && !copy)
    return out_of_memory();
  command->data = copy ? memcpy(copy, command->data, command->data_size) : NULL;
  return OL_SUCCESS;
}

//===-- Recording ---------------------------------------------------------------------------===//

static ol_result_t make_room(struct graph *graph) {
  if (graph->step_count < graph->capacity)
    return OL_SUCCESS;
  size_t capacity = 2 * graph->capacity + 8;
  struct step *steps = realloc(graph->steps, capacity * sizeof *steps);
  if (!steps)
    return out_of_memory();
  graph->steps = steps;
  size_t *launches = realloc(graph->launches, capacity * sizeof *launches);
  if (!launches)
    return out_of_memory();
  graph->launches = launches;
  graph->capacity = capacity;
  return OL_SUCCESS;
}

static bool is_empty_transfer(const struct work *work) {
  ol_command_t type = work->type;
  return work->kind == WORK_NOTHING && !work->named &&
         (type == OL_COMMAND_USM_MEMCPY || type == OL_COMMAND_USM_MEMCPY_2D ||
          type == OL_COMMAND_USM_FILL || type == OL_COMMAND_USM_FILL_2D);
}

static ol_result_t record(struct recorder *recorder, const struct work *work) {
  struct graph *graph = CONTAINER_OF(recorder, struct graph, recorder);
  if (is_empty_transfer(work))
    return OL_SUCCESS;
  if (!is_launch(work) && work->kind != WORK_HOST_FUNCTION && work->kind != WORK_UNPLANNED)
    return fail(OL_ERRC_UNSUPPORTED, "the queue is recording a graph, which takes only launches, "
                                     "copies, fills and host functions");
  TRY(make_room(graph));
  struct step *step = &graph->steps[graph->step_count];
  *step = (struct step){.work = *work};
  TRY(own_data(&step->work.command));
  if (is_launch(work)) {
    object_retain(work->kernel);
    graph->launches[graph->launch_count++] = graph->step_count;
  }
  if (work->kind == WORK_UNPLANNED) {
    step->target = place_identify(work->command.transfer.target.address);
    step->source = place_identify(work->command.transfer.source.address);
  }
  if (work->kind == WORK_UNPLANNED && work->command.kind == COMMAND_COPY) {
    object_retain(work->target);
    object_retain(work->source);
  }
  graph->step_count++;
  return OL_SUCCESS;
}

ol_result_t api_begin_graph_recording(struct queue *queue) {
  static const struct object_class class = {OBJECT_GRAPH, NULL, graph_destroy};
  struct graph *graph;
  TRY(object_create(&class, sizeof *graph, &graph));
  graph->recorder.record = record;
  graph->device = object_retain(queue_device(queue));
  ol_result_t result = queue_begin_recording(queue, &graph->recorder);
  if (result)
    object_release(graph);
  return result;
}

ol_result_t api_end_graph_recording(struct queue *queue, ol_graph_handle_t *out_graph) {
  struct recorder *recorder = queue_end_recording(queue);
  if (!recorder)
    return fail(OL_ERRC_INVALID_ARGUMENT, "the queue is not recording a graph");
  *out_graph = object_publish(recorder);
  return OL_SUCCESS;
}

//===-- Replaying ---------------------------------------------------------------------------===//

static ol_result_t check_memory(const struct graph *graph) {
  for (size_t i = 0; i < graph->step_count; i++) {
    const struct step *step = &graph->steps[i];
    if (step->work.kind != WORK_UNPLANNED)
      continue;
    const struct place_identity *freed = place_was_freed(step->target)   ? &step->target
                                         : place_was_freed(step->source) ? &step->source
                                                                         : NULL;
    if (!freed)
      continue;
    ol_result_t error =
        fail(OL_ERRC_INVALID_ARGUMENT,
             "command %zu of the graph names %p, which was freed after it was recorded", i,
             freed->address);
    return checker ? checker->refuse_replay(freed->address, error) : error;
  }
  return OL_SUCCESS;
}

static ol_result_t repeat_transfer(struct queue *queue, const struct work *work) {
  const struct command *command = &work->command;
  struct region to = command->transfer.target, from = command->transfer.source;
  size_t width = command->transfer.width, height = command->transfer.height;
  switch (work->type) {
  case OL_COMMAND_USM_MEMCPY:
    return api_memcpy(queue, to.address, work->target, from.address, work->source, width);
  case OL_COMMAND_USM_MEMCPY_2D:
    return api_memcpy_2d(queue, to.address, work->target, to.pitch, from.address, work->source,
                         from.pitch, width, height);
  case OL_COMMAND_USM_FILL:
    return api_mem_fill(queue, to.address, command->data_size, command->data, width);
  default:
    return api_mem_fill_2d(queue, to.address, to.pitch, command->data_size, command->data, width,
                           height);
  }
}

static ol_result_t replay(struct queue *queue, const struct graph *graph) {
  for (size_t i = 0; i < graph->step_count; i++) {
    struct work work = graph->steps[i].work;
    work.is_followed = true;
    work.ends_batch = i + 1 == graph->step_count;
    TRY(work.kind == WORK_UNPLANNED ? repeat_transfer(queue, &work) : queue_enqueue(queue, &work));
  }
  return OL_SUCCESS;
}

ol_result_t api_launch_graph(struct queue *queue, struct graph *graph) {
  if (queue_device(queue) != graph->device)
    return fail(OL_ERRC_INVALID_DEVICE, "the graph was recorded on a queue of another device");
  TRY(check_memory(graph));
  pthread_mutex_lock(&graph->lock);
  ol_result_t result = replay(queue, graph);
  pthread_mutex_unlock(&graph->lock);
  queue_flush(queue);
  return result;
}

static ol_result_t update(struct device *device, struct work *launch, const void *arguments,
                          size_t size, const ol_kernel_launch_size_args_t *shape) {
  struct work changed;
  TRY(launch_describe_change(device, launch, arguments, size, shape, &changed));
  TRY(own_data(&changed.command));
  free((void *)launch->command.data);
  launch->command = changed.command;
  return OL_SUCCESS;
}

ol_result_t api_update_graph_kernel_launch(struct graph *graph, size_t index, const void *arguments,
                                           size_t size, const ol_kernel_launch_size_args_t *shape) {
  if (index >= graph->launch_count)
    return fail(OL_ERRC_INVALID_VALUE, "LaunchIndex is %zu, but the graph has %zu launches", index,
                graph->launch_count);
  pthread_mutex_lock(&graph->lock);
  ol_result_t result =
      update(graph->device, &graph->steps[graph->launches[index]].work, arguments, size, shape);
  pthread_mutex_unlock(&graph->lock);
  return result;
}

ol_result_t api_destroy_graph(struct graph *graph) { return object_destroy_handle(graph); }
