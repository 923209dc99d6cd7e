// OFFRAMP_CHECK=1 on any device: each mistake gets its report and fails its call, the program goes
// on, and the corrected twins get none.
// RUN: %client -g %s -o %t
// RUN: offramp-cc --arch=host %S/Inputs/plain_kernels.c -o %t.host
// DEFINE: %{checks} = FileCheck %s --implicit-check-not=offramp: --implicit-check-not=fails:
// RUN: env OFFRAMP_CHECK=1 %t %t.host wrong 2>&1 | %{checks} --check-prefixes=CHECK,HOST
// RUN: env OFFRAMP_CHECK=1 %t %t.host right 2>&1 | count 0
// RUN: %if amdgpu-sim %{ offramp-cc --arch=gfx90a %S/Inputs/plain_kernels.c -o %t.amd %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 amdgpu-sim %t %t.amd wrong 2>&1 | %{checks} --check-prefixes=CHECK,GPU %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 amdgpu-sim %t %t.amd right 2>&1 | count 0 %}
#include "Inputs/cases.h"

#include <stdint.h>

enum { COUNT = 1000, SIZE = COUNT * sizeof(unsigned) };

static ol_queue_handle_t queue, other_queue;
static unsigned *in, *out, ordinary[COUNT];

struct arguments {
  unsigned *out;
  const unsigned *in;
  unsigned count;
};

static ol_result_t launch(ol_queue_handle_t on, const char *name, struct arguments arguments) {
  return launch_with(on, name, &arguments, sizeof arguments,
                     (ol_kernel_launch_size_args_t){1, {COUNT / 64 + 1, 1, 1}, {64, 1, 1}, 0});
}

static ol_result_t twice(ol_queue_handle_t on, unsigned *to, const unsigned *from, unsigned count) {
  return launch(on, "twice", (struct arguments){to, from, count});
}

static void sync_both(void) {
  MUST(olSyncQueue(queue));
  MUST(olSyncQueue(other_queue));
}

static void order(ol_queue_handle_t first, ol_queue_handle_t second) {
  ol_event_handle_t event;
  MUST(olCreateEvent(first, &event));
  MUST(olWaitEvents(second, &event, 1));
  MUST(olDestroyEvent(event));
}

//===-- Arguments ---------------------------------------------------------------------------===//

// CHECK-LABEL: case malloc_pointer
// HOST-NEXT: offramp: portability: kernel 'twice', launched at {{.*}}: argument 1 ('in') is 0x{{.*}}, which is ordinary memory that most GPUs cannot reach
// HOST-NEXT: fails: portability
// GPU-NEXT: offramp: {{argument|portability}}: kernel 'twice', {{.*}} argument 1 ('in') {{.*}} ordinary memory
// GPU-NEXT: fails: {{argument|portability}}
static void malloc_pointer(void) {
  unsigned *from = calloc(1, SIZE), *given = from;
  if (!is_wrong)
    MUST(olMemRegister(device, from, SIZE, 0, (void **)&given));
  show(twice(NULL, out, given, COUNT));
  if (!is_wrong)
    MUST(olMemUnregister(device, from));
  free(from);
}

// CHECK-LABEL: case wrong_order
// CHECK-NEXT: offramp: argument: kernel 'twice', {{.*}} argument 0 ('out') is 0x3e8, which is the address of nothing; are the arguments in the right order?
// CHECK-NEXT: fails: argument
static void wrong_order(void) {
  uintptr_t words[] = {COUNT, (uintptr_t)in, (uintptr_t)out};
  struct arguments arguments = {out, in, COUNT};
  if (is_wrong)
    memcpy(&arguments, words, sizeof arguments);
  show(launch(NULL, "twice", arguments));
}

// CHECK-LABEL: case pointer_past_the_end
// CHECK-NEXT: offramp: argument: kernel 'idle', {{.*}} which is past the end, at offset 4004 of a DEVICE allocation of 4000 bytes
// CHECK-NEXT: fails: argument
static void pointer_past_the_end(void) {
  show(launch(NULL, "idle", (struct arguments){out + COUNT + is_wrong, NULL, 0}));
}

// Only the members that the kernel uses as pointers are judged.
// CHECK-LABEL: case pointer_in_a_struct
// CHECK-NEXT: offramp: {{argument|portability}}: kernel 'scale', {{.*}}: the pointer at offset 8 of argument 0 ('job') is 0x{{.*}}, which is ordinary memory
// CHECK-NEXT: offramp: freed: kernel 'scale', {{.*}}: the pointer at offset 32 of argument 0 ('job')
// CHECK-NEXT: fails: {{argument|portability}}
static void pointer_in_a_struct(void) {
  unsigned *freed = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  MUST(olMemFree(freed));
  struct {
    struct {
      unsigned *on_host, *on_device, count;
    } out, in;
    unsigned long factor;
  } job = {{ordinary, is_wrong ? ordinary : out, 64}, {freed, is_wrong ? freed : in, 0}, 3};
  show(launch_with(NULL, "scale", &job, sizeof job,
                   (ol_kernel_launch_size_args_t){1, {1, 1, 1}, {64, 1, 1}, 0}));
}

// A program's variable is no allocation, but is fine.
static void variable(void) {
  ol_symbol_handle_t symbol;
  unsigned *table;
  MUST(olGetSymbol(program, "table", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  MUST(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof table,
                       (void *)&table));
  MUST(twice(NULL, table, in, 4));
}

//===-- Lifetimes and bounds ----------------------------------------------------------------===//

// A newer block does not hide the freed one. Freeing under earlier work is fine.
// CHECK-LABEL: case use_after_free
// CHECK-NEXT: offramp: freed: kernel 'twice', {{.*}} argument 0 ('out') {{.*}} DEVICE allocation of 4000 bytes {{.*}} (made at app.c:10, and it was freed at app.c:20)
// CHECK-NEXT: fails: freed
// CHECK-NEXT: offramp: freed: {{.*}}: a copy that reads 4000 bytes at {{.*}} freed at app.c:20
// CHECK-NEXT: fails: freed
// CHECK-NEXT: offramp: freed: {{.*}} frees what was freed already
// CHECK-NEXT: fails: freed
static void use_after_free(void) {
  unsigned *block;
  MUST(olMemAllocWithCodeLoc(device, OL_ALLOC_TYPE_DEVICE, SIZE, (void **)&block,
                             &(ol_code_location_t){"main", "app.c", 10, 0}));
  if (is_wrong)
    MUST(olMemFreeWithCodeLoc(block, &(ol_code_location_t){"main", "app.c", 20, 0}));
  void *newer = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  show(twice(queue, block, in, COUNT));
  show(olMemcpy(queue, ordinary, host, block, device, SIZE));
  show(olMemFree(block));
  MUST(olMemFree(newer));
  sync_both();
}

// CHECK-LABEL: case graph_after_free
// CHECK-NEXT: offramp: freed: kernel 'twice', {{.*}} argument 1 ('in')
// CHECK-NEXT: fails: freed
static void graph_after_free(void) {
  unsigned *block = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  ol_graph_handle_t graph;
  MUST(olBeginGraphRecording(queue));
  MUST(twice(queue, out, block, COUNT));
  MUST(olEndGraphRecording(queue, &graph));
  MUST(is_wrong ? olMemFree(block) : OL_SUCCESS);
  show(olLaunchGraph(queue, graph));
  MUST(is_wrong ? OL_SUCCESS : olMemFree(block));
  MUST(olDestroyGraph(graph));
  sync_both();
}

// CHECK-LABEL: case graph_copy_after_free
// CHECK-NEXT: offramp: freed: {{.*}}: command 0 of the graph names 0x{{.*}}, which was freed after it was recorded: a DEVICE allocation of 4000 bytes
// CHECK-NEXT: fails: freed
static void graph_copy_after_free(void) {
  unsigned *block = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  ol_graph_handle_t graph;
  MUST(olBeginGraphRecording(queue));
  MUST(olMemcpy(queue, out, device, block, device, SIZE));
  MUST(olEndGraphRecording(queue, &graph));
  MUST(is_wrong ? olMemFree(block) : OL_SUCCESS);
  show(olLaunchGraph(queue, graph));
  MUST(is_wrong ? OL_SUCCESS : olMemFree(block));
  MUST(olDestroyGraph(graph));
  sync_both();
}

// The second time it is only counted. `in` is not blamed, since the kernel only reads it.
// CHECK-LABEL: case write_past_the_end
// CHECK-NEXT: offramp: bounds: kernel 'twice' wrote past the end, at offset 4000 of a DEVICE allocation of 4000 bytes
// CHECK-NEXT: fails: bounds
// CHECK-NEXT: fails: bounds
static void write_past_the_end(void) {
  MUST(twice(queue, out, in, COUNT + is_wrong));
  show(olSyncQueue(queue));
  show(twice(NULL, out, in, COUNT + is_wrong));
}

// CHECK-LABEL: case poison
// CHECK-NEXT: new ffffffff, freed fdfdfdfd
static void poison(void) {
  volatile unsigned *block = allocate(OL_ALLOC_TYPE_HOST, 40);
  unsigned new;
  MUST(olMemcpy(NULL, &new, host, in + COUNT - 1, device, sizeof new));
  MUST(olMemFree((void *)block));
  if (!is_wrong)
    return;
  fprintf(stderr, "new %x, freed %x\n", new, block[9]);
  block[3] = 1; // which is found at the end
}

//===-- Order -------------------------------------------------------------------------------===//

// CHECK-LABEL: case result_before_its_sync
// CHECK-NEXT: offramp: race: {{.*}}: a copy that reads 4000 bytes at {{.*}} has no queue, and so overtakes kernel 'twice', which nothing has waited for; both use a DEVICE allocation of 4000 bytes
// CHECK-NEXT: fails: race
static void result_before_its_sync(void) {
  MUST(twice(queue, out, in, COUNT));
  MUST(olMemcpy(NULL, ordinary, host, in, device, SIZE)); // both only read this
  MUST(is_wrong ? OL_SUCCESS : olSyncQueue(queue));
  show(olMemcpy(NULL, ordinary, host, out, device, SIZE));
  sync_both();
}

// CHECK-LABEL: case part_of_a_result
// CHECK-NEXT: offramp: race: {{.*}}: a copy that reads 8 bytes {{.*}} overtakes kernel 'twice'
// CHECK-NEXT: fails: race
static void part_of_a_result(void) {
  unsigned *block = allocate(OL_ALLOC_TYPE_MANAGED, SIZE);
  MUST(twice(queue, block, in, COUNT));
  show(olMemcpy(is_wrong ? NULL : queue, ordinary, host, block, device, 8));
  sync_both();
  MUST(olMemFree(block));
}

// CHECK-LABEL: case kernel_before_its_input
// CHECK-NEXT: offramp: race: {{.*}}: kernel 'twice' races with a copy or fill that writes 4000 bytes {{.*}} different queues
// CHECK-NEXT: fails: race
static void kernel_before_its_input(void) {
  MUST(olMemFill(other_queue, in, 4, &(unsigned){7}, SIZE));
  if (!is_wrong)
    order(other_queue, queue);
  show(twice(queue, out, in, COUNT));
  sync_both();
}

// The twin's rows lie between each other's.
// CHECK-LABEL: case two_copies
// CHECK-NEXT: offramp: race: {{.*}}: a copy or fill that writes 400 bytes {{.*}} races with a copy or fill that writes 400 bytes
// CHECK-NEXT: fails: race
static void two_copies(void) {
  MUST(olMemcpy2D(queue, out, device, 80, in, device, 40, 40, 10));
  show(olMemcpy2D(other_queue, out + 10 - is_wrong, device, 80, in, device, 40, 40, 10));
  sync_both();
}

// A sync covers what its queue has waited for, and a pipeline may work on parts of one allocation.
static void orders_that_are_fine(void) {
  MUST(twice(other_queue, out, in, COUNT));
  order(other_queue, queue);
  MUST(olSyncQueue(queue));
  MUST(olMemcpy(NULL, ordinary, host, out, device, SIZE));
  MUST(twice(queue, out, in, COUNT / 2));
  MUST(olMemFill(other_queue, in + COUNT / 2, 1, "", SIZE / 2));
  MUST(olMemcpy(NULL, ordinary, host, out + COUNT / 2, device, SIZE / 2));
  sync_both();
}

//===-- Faults and the end ------------------------------------------------------------------===//

// HOST-LABEL: case arithmetic
// HOST-NEXT: offramp: fault: kernel 'divide' divided an integer by zero
// HOST-NEXT: fails: fault
// HOST-NEXT: offramp: fault: kernel 'recurse' {{.*}} overflowed its stack
// HOST-NEXT: fails: fault
static void arithmetic(void) {
  ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};
  struct arguments arguments = {out, in, !is_wrong};
  show(launch_with(NULL, "divide", &arguments, sizeof arguments, one));
  arguments.count = is_wrong ? ~0U : 100;
  show(launch_with(NULL, "recurse", &arguments, sizeof arguments, one));
}

// This ends a GPU, so it comes last. Its neighbours in the queue are not blamed.
// CHECK-LABEL: case null_pointer
// HOST-NEXT: offramp: fault: kernel 'twice' used a NULL pointer
// GPU: offramp: fault: the GPU stopped in kernel 'twice':
// CHECK-NEXT: fails: fault
static void null_pointer(void) {
  MUST(launch(queue, "idle", (struct arguments){0}));
  struct arguments arguments = {is_wrong ? NULL : out, in, COUNT};
  ol_result_t result = launch_with(queue, "twice", &arguments, sizeof arguments,
                                   (ol_kernel_launch_size_args_t){1, {1, 1, 1}, {64, 1, 1}, 0});
  result = result ? result : launch(queue, "idle", (struct arguments){0});
  ol_result_t synced = olSyncQueue(queue);
  show(result ? result : synced);
}

// CHECK-LABEL: case shut_down
// CHECK-NEXT: offramp: freed: something wrote to offset 12 of a HOST allocation of 40 bytes
// CHECK-NEXT: offramp: leak: a DEVICE allocation of 4000 bytes at 0x{{.*}} (made at {{.*}}+0x{{.*}}) was never freed
// CHECK-NEXT: offramp: leak: 1 queue was never destroyed
// CHECK-NEXT: offramp: 1 more like: bounds: kernel 'twice' wrote past the end
// CHECK: fails: freed
static void shut_down(void) {
  MUST(olMemFree(in));
  MUST(is_wrong ? OL_SUCCESS : olMemFree(out));
  MUST(olDestroyQueue(queue));
  MUST(is_wrong ? OL_SUCCESS : olDestroyQueue(other_queue));
  MUST(olDestroyProgram(program));
  show(olShutDown());
}

int main(int count, char **arguments) {
  start(arguments);
  MUST(olCreateQueue(device, &queue));
  MUST(olCreateQueue(device, &other_queue));
  in = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  out = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  RUN_CASE(malloc_pointer);
  RUN_CASE(wrong_order);
  RUN_CASE(pointer_past_the_end);
  RUN_CASE(pointer_in_a_struct);
  variable();
  RUN_CASE(use_after_free);
  RUN_CASE(graph_after_free);
  RUN_CASE(graph_copy_after_free);
  RUN_CASE(write_past_the_end);
  RUN_CASE(poison);
  RUN_CASE(result_before_its_sync);
  RUN_CASE(part_of_a_result);
  RUN_CASE(kernel_before_its_input);
  RUN_CASE(two_copies);
  orders_that_are_fine();
  if (device == host)
    RUN_CASE(arithmetic);
  RUN_CASE(null_pointer);
  RUN_CASE(shut_down);
}
