#include "printer.h"

#include "base/arithmetic.h"
#include "base/thread.h"

//===-- The buffer --------------------------------------------------------------------------===//

enum { MIN_SIZE = 4 * KIB, DEFAULT_SIZE = 8 * MIB };
#define MAX_SIZE ((size_t)4 << 30)

size_t printer_size(const struct printer *printer) {
  size_t size = printer->size;
  return size ? size : DEFAULT_SIZE;
}

ol_result_t printer_set_size(struct printer *printer, size_t size) {
  if (size > MAX_SIZE)
    return fail(OL_ERRC_INVALID_SIZE, "the printf buffer can have %zu bytes, not %zu", MAX_SIZE,
                size);
  size_t power = MIN_SIZE;
  while (power < size)
    power *= 2;
  pthread_mutex_lock(&printer->setup_lock);
  bool is_fixed = printer->reader.buffer && power != printer_size(printer);
  if (!is_fixed)
    printer->size = power;
  pthread_mutex_unlock(&printer->setup_lock);
  return is_fixed ? fail(OL_ERRC_UNSUPPORTED,
                         "the printf buffer's size is fixed once a program that prints is loaded")
                  : OL_SUCCESS;
}

ol_result_t printer_buffer(struct printer *printer, void **out_buffer) {
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&printer->setup_lock);
  *out_buffer = printer->reader.buffer;
  if (!*out_buffer) {
    size_t size = sizeof(struct gpu_print_buffer) + printer_size(printer);
    struct allocation_request request = {.type = OL_ALLOC_TYPE_HOST, .size = size};
    result = printer->memory->allocate(printer->device, &request, out_buffer);
    if (!result)
      gpu_print_attach(&printer->reader, *out_buffer, size);
  }
  pthread_mutex_unlock(&printer->setup_lock);
  return result;
}

//===-- Writing -----------------------------------------------------------------------------===//

static void make_pass(struct printer *printer) {
  uint64_t pass = ++printer->begun;
  gpu_print_flush(&printer->reader);
  if (printer->driver_users)
    printer->flush_driver(printer->device);
  atomic_raise(&printer->ended, pass);
}

void printer_flush(struct printer *printer) {
  if (printer_may_have_output(printer))
    make_pass(printer);
}

bool printer_catch_up(struct printer *printer) {
  uint64_t wanted = printer->wanted;
  if (printer->ended < wanted)
    make_pass(printer);
  return wanted;
}

static void answer_requests(struct printer *printer) {
  printer_catch_up(printer);
  if (printer->on_written)
    printer->on_written(printer->device);
}

static void *serve(void *argument) {
  struct printer *printer = argument;
  for (;;) {
    uint32_t seen = printer->requests.value;
    if (printer->is_stopping)
      return NULL;
    answer_requests(printer);
    wait_word_await(&printer->requests, seen);
  }
}

static void request(struct printer *printer, uint64_t pass) {
  if (printer->wanted >= pass)
    return;
  atomic_raise(&printer->wanted, pass);
  wait_word_bump(&printer->requests);
  if (!atomic_exchange(&printer->has_thread, true) &&
      thread_start(&printer->thread, "offramp-print", NULL, serve, printer)) {
    // With no thread to be had, writing here is the only way for the work to end.
    printer->has_thread = false;
    answer_requests(printer);
  }
}

void printer_make_room(struct printer *printer) {
  if (gpu_print_has_grown(&printer->reader))
    request(printer, printer->begun + 1);
}

bool printer_poll(struct printer *printer, struct print_ticket *ticket) {
  enum { WRITTEN = 1 };
  if (!printer_may_have_output(printer)) {
    // Release is enough: a thread that misses this only waits for one more pass.
    atomic_store_explicit(&ticket->pass, WRITTEN, memory_order_release);
    return true;
  }
  if (!ticket->pass) {
    uint64_t pass = printer->begun + 1;
    atomic_compare_exchange_strong(&ticket->pass, &(uint64_t){0}, pass + 1);
  }
  uint64_t pass = ticket->pass - 1;
  if (printer->ended < pass)
    request(printer, pass);
  return printer->ended >= pass;
}

void printer_stop(struct printer *printer) {
  if (printer->has_thread) {
    printer->is_stopping = true;
    wait_word_bump(&printer->requests);
    pthread_join(printer->thread, NULL);
    printer->has_thread = printer->is_stopping = false;
  }
  void *buffer = atomic_exchange(&printer->reader.buffer, NULL);
  if (buffer)
    printer->memory->free(printer->device, OL_ALLOC_TYPE_HOST, buffer);
}
