// A kernel keeps its group's memory on the stack, and any thread that waits may run one. A thread
// whose stack is too small for that borrows a larger one.
#include "program.h"
#include "support/spares.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
  // For a kernel's calls: a thread's own stack must have the first, and a borrowed one has the
  // second.
  LEAST_HEADROOM = 1 * MIB,
  USUAL_HEADROOM = 8 * MIB,
  GUARD_SIZE = 64 * KIB,
};

// At the top of its mapping.
struct stack {
  alignas(CACHE_LINE) struct spare spare;
  size_t size;
};

static struct spares spares;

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

static void unmap(struct stack *stack) { munmap((char *)(stack + 1) - stack->size, stack->size); }

static struct stack *take_stack(size_t size) {
  struct stack *stack = spares_take(&spares);
  if (stack && stack->size >= size)
    return stack;
  if (stack)
    unmap(stack);
  char *bottom =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (bottom == MAP_FAILED)
    return NULL;
  if (mprotect(bottom, GUARD_SIZE, PROT_NONE) != 0) {
    munmap(bottom, size);
    return NULL;
  }
  stack = (struct stack *)(bottom + size) - 1;
  stack->size = size;
  return stack;
}

static void return_stack(struct stack *stack) {
  if (stack->size > HOST_MAX_SPARE_STACK)
    unmap(stack);
  else
    spares_keep(&spares, stack, &stack->spare, SPARES_UNLIMITED);
}

void free_spare_stacks(void) {
  for (struct stack *stack; (stack = spares_take(&spares));)
    unmap(stack);
}

// swapcontext would cost two system calls, and debuggers could not see past it.
ol_result_t call_on_stack(const void *argument, ol_result_t (*run)(const void *), void *top);
__asm__(".pushsection .text\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, @function\n"
        "call_on_stack: .cfi_startproc\n"
        "  push %rbp\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .cfi_rel_offset %rbp, 0\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  mov %rdx, %rsp\n"
        "  call *%rsi\n"
        "  leave\n"
        "  .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");

ol_result_t run_with_stack(size_t size, ol_result_t (*run)(const void *), const void *argument) {
  if (room_on_own_stack() >= size + LEAST_HEADROOM)
    return run(argument);
  size = (size + USUAL_HEADROOM + MIB) / MIB * MIB;
  struct stack *stack = take_stack(size);
  if (!stack)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "no room for a kernel's stack of %zu MiB: %s", size / MIB,
                strerrordesc_np(errno));
  ol_result_t result = call_on_stack(argument, run, stack);
  return_stack(stack);
  return result;
}
