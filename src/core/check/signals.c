#include "core/check/signals.h"

#include "core/check/blocks.h"
#include "core/check/names.h"
#include "core/check/pauses.h"
#include "core/check/protection.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

enum {
  HANDLER_STACK = 128 * KIB, // a report's texts, the unwinder and the CPU's state fit many times
  NULL_REACH = 64 * KIB,     // Linux maps nothing below this
};

static const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static pthread_mutex_t install_lock; // held to change the next four
static atomic_bool is_installed;
static struct sigaction earlier[COUNT_OF(caught)];
static bool has_stack_key;
static pthread_key_t stack_key;

struct catcher {
  sigjmp_buf landing;
  volatile struct fault fault;
};
static _Thread_local struct catcher *catcher;

// A plain function, as OpenMP's kernels are, may hand its work to threads that we do not know.
static atomic_uint plain_kernels_running;
static _Atomic(const char *) last_plain_kernel;

struct phrase fault_describe(struct fault fault) {
  if (fault.signal == SIGFPE)
    return phrase("divided an integer by zero, or the least one by -1");
  if (fault.signal == SIGILL)
    return phrase("ran an illegal instruction");
  // The CPU gives no address for one that is not canonical or not aligned.
  if (fault.address == UINTPTR_MAX)
    return phrase("used an invalid or misaligned pointer");
  if (fault.address < NULL_REACH)
    return phrase("used a NULL pointer, at offset %lu", fault.address);
  return phrase("used the address %#lx, which is not its to use, or overflowed its stack",
                fault.address);
}

static ol_result_t report_kernel(const char *name, struct fault fault) {
  struct phrase what = fault_describe(fault);
  ol_result_t error = report_error(report(REPORT_FAULT, OL_ERRC_BACKEND_FAILURE,
                                          phrase("%d %s", fault.signal, name).text,
                                          "kernel '%s' %s", name, what.text));
  return error ? error : fail(OL_ERRC_BACKEND_FAILURE, "kernel '%s' faulted", name);
}

static void report_host_code(uintptr_t address, const ucontext_t *context) {
  enum { IS_WRITE = 2 }; // in a page fault's error code
  const greg_t *registers = context->uc_mcontext.gregs;
  struct origin origin = origin_of_fault((const void *)registers[REG_RIP]);
  if (origin_is_ours(origin)) // the OpenMP library knows that this device is the CPU
    return;
  struct phrase where = origin_describe(origin);
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at(address);
  bool is_freed = block && block->state != BLOCK_LIVE;
  struct phrase what =
      block ? block_describe_address(block, address) : phrase("DEVICE memory at %#lx", address);
  pthread_mutex_unlock(&check_lock);
  report_postpone(report_error(report(
      is_freed ? REPORT_FREED : REPORT_PORTABILITY, OL_ERRC_INVALID_ARGUMENT, where.text,
      "host code at %s %s %s%s", where.text, registers[REG_ERR] & IS_WRITE ? "writes" : "reads",
      what.text, is_freed ? "" : "; on a GPU only olMemcpy reaches that")));
}

static size_t index_of(int signal) {
  size_t i = 0;
  while (caught[i] != signal)
    i++;
  return i;
}

static void pass_on(int signal, siginfo_t *info, void *context) {
  size_t i = index_of(signal);
  if (earlier[i].sa_handler != SIG_DFL && earlier[i].sa_handler != SIG_IGN) {
    earlier[i].sa_sigaction(signal, info, context);
    return;
  }
  // A fault comes again as its instruction is retried. A signal that was sent does not.
  sigaction(signal, &earlier[i], NULL);
  if (info->si_code <= 0)
    raise(signal);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  bool is_fault = info->si_code > 0;
  struct fault fault = {signal,
                        info->si_code == SI_KERNEL ? UINTPTR_MAX : (uintptr_t)info->si_addr};
  if (protection_is_the_cause(info)) {
    bool is_host_code = !plain_kernels_running && !catcher;
    if (is_host_code)
      report_host_code(fault.address, context);
    protection_excuse(context, is_host_code);
    return;
  }
  if (is_fault && catcher) {
    catcher->fault = fault;
    siglongjmp(catcher->landing, 1);
  }
  if (is_fault && plain_kernels_running)
    report_kernel(last_plain_kernel, fault);
  if (signal == SIGABRT || earlier[index_of(signal)].sa_handler == SIG_DFL)
    pauses_before_the_end(true);
  pass_on(signal, info, context);
}

static void free_handler_stack(void *memory) {
  stack_t present;
  if (sigaltstack(NULL, &present) == 0 && present.ss_sp == memory)
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(memory);
}

// So that the handler can run when a kernel has overflowed its stack.
static void give_thread_a_handler_stack(void) {
  static _Thread_local bool has_tried;
  stack_t present;
  if (!has_tried && has_stack_key && sigaltstack(NULL, &present) == 0 &&
      present.ss_flags & SS_DISABLE) {
    stack_t stack = {.ss_sp = malloc(HANDLER_STACK), .ss_size = HANDLER_STACK};
    if (!stack.ss_sp || pthread_setspecific(stack_key, stack.ss_sp) != 0)
      free(stack.ss_sp);
    else
      sigaltstack(&stack, NULL);
  }
  has_tried = true;
}

void signals_start(void) {
  if (is_installed)
    return;
  pthread_mutex_lock(&install_lock);
  has_stack_key = has_stack_key || pthread_key_create(&stack_key, free_handler_stack) == 0;
  // Not deferred, since a handler that jumps out would leave the signal blocked.
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (size_t i = 0; !is_installed && i < COUNT_OF(caught); i++)
    sigaction(caught[i], &action, &earlier[i]);
  is_installed = true;
  pthread_mutex_unlock(&install_lock);
}

void signals_stop(void) {
  for (size_t i = 0; is_installed && i < COUNT_OF(caught); i++) {
    struct sigaction present;
    if (sigaction(caught[i], NULL, &present) == 0 && present.sa_sigaction == on_signal)
      sigaction(caught[i], &earlier[i], NULL);
  }
  is_installed = false;
}

struct fault signals_catch(void (*run)(void *), void *argument) {
  give_thread_a_handler_stack();
  struct catcher own, *outer = catcher;
  own.fault = (struct fault){0};
  catcher = &own;
  if (sigsetjmp(own.landing, false) == 0)
    run(argument);
  else
    protection_set(true); // a handler starts with every key closed
  catcher = outer;
  return own.fault;
}

struct guarded {
  ol_result_t (*run)(const void *);
  const void *argument;
  ol_result_t result;
};

static void run_guarded(void *argument) {
  struct guarded *call = argument;
  call->result = call->run(call->argument);
}

// A plain function may hold locks, or have a team of threads at work. It cannot be abandoned, so
// its fault ends the process.
ol_result_t signals_guard_kernel(const char *name, bool is_plain, ol_result_t (*run)(const void *),
                                 const void *argument) {
  struct guarded call = {run, argument, OL_SUCCESS};
  if (!is_plain) {
    struct fault fault = signals_catch(run_guarded, &call);
    return fault.signal ? report_kernel(lasting_kernel_name(name), fault) : call.result;
  }
  give_thread_a_handler_stack();
  last_plain_kernel = lasting_kernel_name(name);
  plain_kernels_running++;
  run_guarded(&call);
  plain_kernels_running--;
  return call.result;
}
