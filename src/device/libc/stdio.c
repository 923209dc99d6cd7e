// printf and assert for GPU kernels: the item copies its arguments out, and the host formats them.
#include "gpu_print_buffer.h"

#include <assert.h>
#include <gpuintrin.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((visibility("protected"))) struct gpu_print_buffer *
    buffer __asm__(GPU_PRINT_VARIABLE);

// Counts a record's words, and stores those that come before `end`. So the same code measures a
// record and writes it, and a string that grows in between harms no other record.
struct writer {
  uint64_t *words, mask, position, end;
};

static void put_word(struct writer *writer, uint64_t word) {
  if (writer->position < writer->end)
    writer->words[writer->position & writer->mask] = word;
  writer->position++;
}

// A negative limit is none.
static void put_string(struct writer *writer, const char *text, int limit) {
  uint64_t word = 0;
  for (unsigned i = 0; i != (unsigned)limit && text[i]; i++) {
    word |= (uint64_t)(unsigned char)text[i] << i % 8 * 8;
    if (i % 8 == 7) {
      put_word(writer, word);
      word = 0;
    }
  }
  put_word(writer, word);
}

static void put_record(struct writer *writer, const char *format, va_list arguments) {
  put_string(writer, format, -1);
  while (*format) {
    if (*format++ != '%')
      continue;
    struct gpu_print_conversion conversion;
    format = gpu_print_parse(format, &conversion);
    if (conversion.width == GPU_PRINT_STARRED)
      put_word(writer, va_arg(arguments, int));
    if (conversion.precision == GPU_PRINT_STARRED)
      put_word(writer, conversion.precision = va_arg(arguments, int));

    if (conversion.argument == GPU_PRINT_STRING) {
      const char *text = va_arg(arguments, const char *);
      put_string(writer, text ? text : "(null)", conversion.precision);
    } else if (conversion.argument == GPU_PRINT_INT) {
      put_word(writer, va_arg(arguments, int));
    } else if (conversion.argument != GPU_PRINT_NOTHING) {
      put_word(writer, va_arg(arguments, uint64_t));
    }
  }
}

// The claim and the position order an item after the host's zeroing of its words, even where it was
// another item that saw them released.
static uint64_t add(uint64_t *counter, uint64_t amount) {
  return __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL);
}

static bool fits(uint64_t claimed, uint64_t size, uint64_t room) {
  return claimed + size <= __atomic_load_n(&buffer->released, __ATOMIC_ACQUIRE) + room;
}

// The first look keeps hopeless claims from crowding out one that may use more room.
static bool claim(uint64_t size, uint64_t room) {
  if (!fits(__atomic_load_n(&buffer->claimed, __ATOMIC_RELAXED), size, room))
    return false;
  bool granted = fits(add(&buffer->claimed, size), size, room);
  if (!granted)
    add(&buffer->claimed, -size);
  return granted;
}

__attribute__((noinline)) static int send(uint64_t kind, const char *format, va_list arguments) {
  if (!buffer)
    return EOF;
  uint64_t capacity = buffer->capacity;
  struct writer writer = {buffer->words, capacity - 1, 1, 0};
  va_list copy;
  va_copy(copy, arguments);
  put_record(&writer, format, copy);
  va_end(copy);

  // printf leaves a little room, so that a failed assertion is heard even when the buffer is full.
  uint64_t size = writer.position;
  uint64_t room = kind == GPU_PRINT_ASSERTION ? capacity : capacity - capacity / 64;
  if (!claim(size, room)) {
    add(&buffer->dropped, 1);
    return EOF;
  }
  uint64_t start = add(&buffer->positioned, size);
  writer.position = start + 1;
  writer.end = start + size;
  put_record(&writer, format, arguments);
  __atomic_store_n(&writer.words[start & writer.mask], kind + size, __ATOMIC_RELEASE);
  return 0;
}

#if defined(__NVPTX__) && defined(FOR_OPENMP)
// There clang turns printf into this, with the arguments laid out as a va_list has them.
int vprintf(const char *format, va_list arguments) {
  return send(GPU_PRINT_OUTPUT, format, arguments);
}
#endif

#if defined(__NVPTX__) && !defined(FOR_OPENMP)
#define HAS_DRIVER_FALLBACK
// The driver's own, for PTX that is loaded by something other than Offramp.
int vprintf(const char *, void *);
void __assertfail(const char *, const char *, unsigned, const char *, size_t);
#endif

int printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
#ifdef HAS_DRIVER_FALLBACK
  int result = buffer ? send(GPU_PRINT_OUTPUT, format, arguments) : vprintf(format, arguments);
#else
  int result = send(GPU_PRINT_OUTPUT, format, arguments);
#endif
  va_end(arguments);
  return result;
}

#ifdef FOR_OPENMP // see fortify.c
int __printf_chk(int, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int result = send(GPU_PRINT_OUTPUT, format, arguments);
  va_end(arguments);
  return result;
}
#endif

int putchar(int letter) { return printf("%c", letter) < 0 ? EOF : (unsigned char)letter; }
int puts(const char *text) { return printf("%s\n", text); }

// The first trap ends every item, so one item reports and the others wait for it.
enum { UNREPORTED, REPORTING, REPORTED };
static int assertion;

// It is not inlined, so that the lanes of a wave come together again before any of them waits.
__attribute__((noinline)) static void report_once(const char *format, ...) {
  if (!__atomic_compare_exchange_n(&assertion, &(int){UNREPORTED}, REPORTING, false,
                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return;
  va_list arguments;
  va_start(arguments, format);
  send(GPU_PRINT_ASSERTION, format, arguments);
  va_end(arguments);
  __atomic_store_n(&assertion, REPORTED, __ATOMIC_RELEASE);
}

__attribute__((noinline)) void __assert_fail(const char *expression, const char *file,
                                             unsigned line, const char *function) {
#ifdef HAS_DRIVER_FALLBACK
  if (!buffer)
    __assertfail(expression, file, line, function, 1);
#endif
  report_once("%s:%u: %s: group (%u, %u, %u), item (%u, %u, %u): assertion failed: %s\n", file,
              line, function, __gpu_block_id(0), __gpu_block_id(1), __gpu_block_id(2),
              __gpu_thread_id(0), __gpu_thread_id(1), __gpu_thread_id(2), expression);
  while (__atomic_load_n(&assertion, __ATOMIC_ACQUIRE) != REPORTED)
    continue;
  __builtin_trap();
}

// libstdc++'s templates throw through these, and nothing on a GPU could catch it.
#define THROWS(exception, function, ...)                                                           \
  void function(__VA_ARGS__) {                                                                     \
    __assert_fail("no exception is thrown", "libstdc++", 0, "std::" #exception);                   \
  }
THROWS(bad_alloc, _ZSt17__throw_bad_allocv)
THROWS(bad_array_new_length, _ZSt28__throw_bad_array_new_lengthv)
THROWS(bad_function_call, _ZSt25__throw_bad_function_callv)
THROWS(length_error, _ZSt20__throw_length_errorPKc, const char *)
THROWS(logic_error, _ZSt19__throw_logic_errorPKc, const char *)
THROWS(out_of_range, _ZSt20__throw_out_of_rangePKc, const char *)
THROWS(out_of_range, _ZSt24__throw_out_of_range_fmtPKcz, const char *, ...)
