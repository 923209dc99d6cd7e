// Graphs that are chains of kernels. What would make an H100's driver block, or would make one
// stream wait for another, is a misuse.
#include "internal.h"

#include <stdlib.h>
#include <string.h>

// A context has room for this many executable graphs at first, and grows by this many.
enum { FIRST_ROOM = 32, MORE_ROOM = 43 };
enum { MAX_NODES = 40 };

struct CUgraphNode_st {
  struct kernel_run *run;
  size_t size;
};

// An executable graph is a copy of its graph.
struct CUgraph_st {
  struct object object;
  size_t count;
  struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUgraphExec_st {
  struct CUgraph_st copy;
  struct list link;
  CUgraph original;
  CUstream stream; // of its last launch
  size_t pending;  // launches
};

struct ending {
  struct operation operation;
  CUgraphExec exec;
};

static struct list execs = LIST_INITIALIZER(execs);
static struct graph_counts counts;

struct graph_counts stand_in_take_graph_counts(void) {
  LOCK();
  struct graph_counts taken = counts;
  counts = (struct graph_counts){0};
  return taken;
}

bool graphs_use(CUmodule module) {
  FOR_LIST (link, &execs) {
    CUgraph graph = &CONTAINER_OF(link, struct CUgraphExec_st, link)->copy;
    for (size_t i = 0; i < graph->count; i++) {
      if (graph->nodes[i].run->module == module)
        return true;
    }
  }
  return false;
}

static size_t room_bytes(void) { return setting("CUDA_STAND_IN_GRAPH_ROOM", 0); }
size_t graph_bytes(void) { return current->graph_rooms * room_bytes(); }

void graphs_give_back(void) {
  while (graph_bytes() &&
         current->owned[GRAPH_EXEC] <= FIRST_ROOM + (current->graph_rooms - 1) * MORE_ROOM) {
    if (has_running_work())
      misuse("an allocation takes the room of graphs while work is running, which would block");
    current->graph_rooms--;
    current->has_given_room_back = true;
  }
}

static CUresult append(CUgraph graph, const struct kernel_run *run, size_t size) {
  struct kernel_run *copy = malloc(size);
  EXPECT(copy, OUT_OF_MEMORY);
  graph->nodes[graph->count++] = (struct CUgraphNode_st){memcpy(copy, run, size), size};
  return CUDA_SUCCESS;
}

static void discard(CUgraph graph) {
  for (size_t i = 0; i < graph->count; i++)
    free(graph->nodes[i].run);
  object_end(&graph->object);
  free(graph);
}

CUresult GraphCreate(CUgraph *out_graph, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(!flags, INVALID_VALUE);
  EXPECT(*out_graph = object_create(GRAPH, sizeof **out_graph), OUT_OF_MEMORY);
  return CUDA_SUCCESS;
}

CUresult GraphDestroy(CUgraph graph) {
  LOCK();
  if (!object_find(graph, GRAPH))
    misuse("cuGraphDestroy was given %p, which is no graph", (void *)graph);
  discard(graph);
  return CUDA_SUCCESS;
}

CUresult GraphAddKernelNode(CUgraphNode *out_node, CUgraph graph, const CUgraphNode *after,
                            size_t after_count, const CUDA_KERNEL_NODE_PARAMS *launch) {
  ENTER(CONTEXT);
  EXPECT(object_find(graph, GRAPH) && graph->count < MAX_NODES, INVALID_VALUE);
  if (after_count != !!graph->count || (after_count && *after != &graph->nodes[graph->count - 1]))
    misuse("node %zu of graph %p does not follow the one before it", graph->count, (void *)graph);
  struct kernel_run *run;
  size_t size;
  CHECK(describe_launch(launch, &run, &size));
  *out_node = &graph->nodes[graph->count];
  return append(graph, run, size);
}

CUresult GraphInstantiateWithFlags(CUgraphExec *out_exec, CUgraph graph, unsigned long long flags) {
  ENTER(CONTEXT);
  EXPECT(object_find(graph, GRAPH) && !flags, INVALID_VALUE);
  if (current->owned[GRAPH_EXEC] == FIRST_ROOM + current->graph_rooms * MORE_ROOM) {
    EXPECT(free_bytes() >= room_bytes(), OUT_OF_MEMORY);
    if (current->has_given_room_back ? has_running_work() : current->has_launched_graph)
      misuse("the room for graphs grows, which waits for any kernel that is running");
    current->graph_rooms++;
  }
  CUgraphExec exec = object_create(GRAPH_EXEC, sizeof *exec);
  EXPECT(exec, OUT_OF_MEMORY);
  for (size_t i = 0; i < graph->count; i++) {
    if (append(&exec->copy, graph->nodes[i].run, graph->nodes[i].size)) {
      discard(&exec->copy);
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
  }
  exec->original = graph;
  list_append(&execs, &exec->link);
  *out_exec = exec;
  return CUDA_SUCCESS;
}

// After a fault nothing runs any more.
static bool is_pending(CUgraphExec exec) {
  has_running_work();
  return exec->pending && !exec->copy.object.context->fault;
}

CUresult GraphExecDestroy(CUgraphExec exec) {
  LOCK();
  if (!object_find(exec, GRAPH_EXEC) || is_pending(exec))
    misuse("cuGraphExecDestroy was given %p, which is no graph or is still running", (void *)exec);
  list_remove(&exec->link);
  discard(&exec->copy);
  return CUDA_SUCCESS;
}

CUresult GraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_KERNEL_NODE_PARAMS *launch) {
  ENTER(CONTEXT);
  EXPECT(object_find(exec, GRAPH_EXEC) && object_find(exec->original, GRAPH), INVALID_VALUE);
  size_t index = ((uintptr_t)node - (uintptr_t)exec->original->nodes) / sizeof *node, size;
  EXPECT(index < exec->copy.count, INVALID_VALUE);
  struct kernel_run *run, *kept = exec->copy.nodes[index].run;
  CHECK(describe_launch(launch, &run, &size));
  if (run->twin != kept->twin || run->module != kept->module)
    misuse("a node's kernel is changed, which is slow");
  memcpy(kept, run, size);
  return CUDA_SUCCESS;
}

static CUresult end_launch(struct operation *operation) {
  ((struct ending *)operation)->exec->pending--;
  return CUDA_SUCCESS;
}

CUresult GraphLaunch(CUgraphExec exec, CUstream stream) {
  ENTER(CONTEXT);
  EXPECT(object_find(exec, GRAPH_EXEC), INVALID_VALUE);
  if (stream != exec->stream && is_pending(exec))
    misuse("graph %p is launched on two streams, so one waits for the other", (void *)exec);
  exec->stream = stream;
  current->has_launched_graph = true;
  for (size_t i = 0; i < exec->copy.count; i++)
    CHECK(enqueue(stream, &exec->copy.nodes[i].run->operation, exec->copy.nodes[i].size));
  struct ending ending = {{.run = end_launch}, exec};
  CHECK(enqueue(stream, &ending.operation, sizeof ending));
  exec->pending++;
  counts.launches++;
  counts.kernels += exec->copy.count;
  return CUDA_SUCCESS;
}
