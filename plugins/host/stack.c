// Stacks for kernels. A kernel keeps its group's memory on the stack, and any thread that waits may
// run one. So it borrows a stack of its own, which is the same on every thread, and where a stray
// index meets a guard page and not the runtime's frames.
#include "base/arithmetic.h"
#include "base/spares.h"
#include "program.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

// A borrowed stack of up to this size is kept: a launch then takes 0.35 us in place of 6.7.
enum { HOST_MAX_SPARE_STACK = 64 * MIB };

enum {
  // For a kernel's calls: a thread's own stack must have the first, and a borrowed one has at least
  // the second.
  LEAST_HEADROOM = 1 * MIB,
  USUAL_HEADROOM = 8 * MIB,
  // On each side. A frame or an index must exceed this to step over it.
  GUARD_SIZE = 256 * KIB,
  RECORD_SIZE = 4 * KIB, // a page
};

// Its mapping is: guard, `size` bytes of stack, guard, this record.
struct stack {
  struct spare spare;
  size_t size;
  struct shard *shard; // that lent it, or NULL
};

// Each shard of threads has a stack that takes one atomic step to borrow and return. Threads that
// find theirs lent use the spares.
static struct shard {
  alignas(CACHE_LINE) atomic_bool is_lent; // guards `stack`
  struct stack *stack;
} shards[SHARD_COUNT];
static struct spares spares;

size_t stack_headroom(void) {
  static atomic_size_t headroom;
  if (!headroom) {
    pthread_attr_t attributes;
    size_t size = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    headroom = larger(size, USUAL_HEADROOM);
  }
  return headroom;
}

static size_t room_on_own_stack(void) {
  static _Thread_local struct {
    bool is_asked;
    void *bottom;
    size_t size;
  } own;
  pthread_attr_t attributes;
  if (!own.is_asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &own.bottom, &own.size);
    pthread_attr_destroy(&attributes);
  }
  own.is_asked = true;
  // A fiber's stack lies elsewhere, and its size is unknown.
  size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own.bottom;
  return room < own.size ? room : 0;
}

static char *top_of(struct stack *stack) { return (char *)stack - GUARD_SIZE; }
static size_t mapping_size(size_t size) { return size + 2 * (size_t)GUARD_SIZE + RECORD_SIZE; }

static void unmap(struct stack *stack) {
  munmap(top_of(stack) - stack->size - GUARD_SIZE, mapping_size(stack->size));
}

// Returns NULL and sets errno on failure.
static struct stack *map(size_t size) {
  char *start =
      mmap(NULL, mapping_size(size), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  struct stack *stack = (struct stack *)(start + mapping_size(size) - RECORD_SIZE);
  if (mprotect(start + GUARD_SIZE, size, PROT_READ | PROT_WRITE) != 0 ||
      mprotect(stack, RECORD_SIZE, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, mapping_size(size));
    return NULL;
  }
  madvise(start + GUARD_SIZE, size, MADV_NOHUGEPAGE); // few of its pages are ever touched
  stack->size = size;
  return stack;
}

// Release is enough: nobody waits for a shard.
static void restock(struct shard *shard, struct stack *stack) {
  shard->stack = stack;
  atomic_store_explicit(&shard->is_lent, false, memory_order_release);
}

ol_result_t stack_borrow(size_t size, char **out_top) {
  struct shard *shard = &shards[thread_shard()];
  if (atomic_exchange(&shard->is_lent, true))
    shard = NULL;
  struct stack *stack = shard ? shard->stack : spares_take(&spares);
  if (!stack || stack->size < size) {
    if (stack)
      unmap(stack);
    size = round_up(size, MIB);
    stack = map(size);
  }
  if (!stack) {
    if (shard)
      restock(shard, NULL);
    return fail(OL_ERRC_OUT_OF_RESOURCES, "no room for a kernel's stack of %zu MiB: %s", size / MIB,
                strerrordesc_np(errno));
  }
  stack->shard = shard;
  *out_top = top_of(stack);
  return OL_SUCCESS;
}

void stack_return(char *top) {
  struct stack *stack = (struct stack *)(top + GUARD_SIZE);
  struct shard *shard = stack->shard;
  // The headroom is there twice if the kernel has dynamic local memory.
  bool is_kept = stack->size <= HOST_MAX_SPARE_STACK + 2 * stack_headroom();
  if (shard)
    restock(shard, is_kept ? stack : NULL);
  else if (is_kept)
    spares_keep(&spares, stack, &stack->spare, SPARES_UNLIMITED);
  if (!is_kept)
    unmap(stack);
}

void free_spare_stacks(void) {
  for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
    if (atomic_exchange(&shard->is_lent, true))
      continue;
    if (shard->stack)
      unmap(shard->stack);
    restock(shard, NULL);
  }
  for (struct stack *stack; (stack = spares_take(&spares));)
    unmap(stack);
}

// swapcontext would cost two system calls, and debuggers could not see past it. The two names are
// one function, which passes its first two arguments on to the third.
ol_result_t call_on_stack(const void *argument, void *unused, ol_result_t (*run)(const void *),
                          char *top);
__asm__(".pushsection .text\n"
        ".globl call_on_stack, stack_call_entry\n"
        ".hidden call_on_stack, stack_call_entry\n"
        ".type call_on_stack, @function\n"
        "stack_call_entry:\n"
        "call_on_stack: .cfi_startproc\n"
        "  push %rbp\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .cfi_rel_offset %rbp, 0\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  mov %rcx, %rsp\n"
        "  call *%rdx\n"
        "  leave\n"
        "  .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");

ol_result_t run_with_stack(size_t size, ol_result_t (*run)(const void *), const void *argument) {
  if (room_on_own_stack() >= size + LEAST_HEADROOM)
    return run(argument);
  char *top = NULL;
  TRY(stack_borrow(size + stack_headroom(), &top));
  ol_result_t result = call_on_stack(argument, NULL, run, top);
  stack_return(top);
  return result;
}
