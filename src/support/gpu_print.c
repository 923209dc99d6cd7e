#include "support/gpu_print.h"

#include "support/tuning.h"
#include "support/wait.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What is left of a record. A kernel can write anything there, so nothing in it is trusted.
struct record {
  const char *at, *end;
};

static bool take_word(struct record *record, void *out_word) {
  if (record->at == record->end)
    return false;
  memcpy(out_word, record->at, sizeof(uint64_t));
  record->at += sizeof(uint64_t);
  return true;
}

static const char *take_string(struct record *record) {
  const char *text = record->at, *nul = memchr(text, 0, (size_t)(record->end - text));
  if (!nul)
    return NULL;
  record->at += ((size_t)(nul - text) / sizeof(uint64_t) + 1) * sizeof(uint64_t);
  return text;
}

// Resolves a width or a precision.
static bool take_number(struct record *record, int *number, int absent) {
  int64_t word = *number == GPU_PRINT_ABSENT ? absent : *number;
  bool taken = *number != GPU_PRINT_STARRED || take_word(record, &word);
  *number = (int)word;
  return taken;
}

// Prints the conversion at `text`, which is a %. Returns the rest of the format, or NULL if the
// record is cut short.
static const char *print_conversion(FILE *stream, const char *text, struct record *record) {
  struct gpu_print_conversion conversion;
  const char *rest = gpu_print_parse(text + 1, &conversion);
  int width = conversion.width, precision = conversion.precision;
  if (!take_number(record, &width, 0) || !take_number(record, &precision, -1))
    return NULL;
  if (conversion.argument == GPU_PRINT_NOTHING) {
    fwrite(text, 1, conversion.letter == '%' ? 1 : (size_t)(rest - text), stream);
    return rest;
  }

  union {
    int64_t integer;
    double real;
    const char *string;
  } value;
  if (conversion.argument == GPU_PRINT_STRING ? !(value.string = take_string(record))
                                              : !take_word(record, &value))
    return NULL;
  if (conversion.letter == 'n')
    return rest;

  // The C library sees only a pattern that is built here, so it agrees with the arguments.
  char pattern[sizeof "%-+ #0*.*hhd"] = "%", *end = pattern + 1;
  for (const char *flag = "-+ #0"; *flag; flag++)
    if (memchr(text + 1, *flag, (size_t)conversion.flag_count))
      *end++ = *flag;
  end = stpcpy(end, "*.*");
  if (conversion.argument == GPU_PRINT_LONG && conversion.letter != 'p')
    *end++ = 'l';
  else if (conversion.argument == GPU_PRINT_INT && conversion.short_count)
    end = stpcpy(end, conversion.short_count == 1 ? "h" : "hh");
  *end = conversion.letter;

  if (conversion.argument == GPU_PRINT_DOUBLE)
    fprintf(stream, pattern, width, precision, value.real);
  else if (conversion.argument == GPU_PRINT_INT)
    fprintf(stream, pattern, width, precision, (int)value.integer);
  else if (conversion.letter == 's' || conversion.letter == 'p')
    fprintf(stream, pattern, width, precision, value.string);
  else
    fprintf(stream, pattern, width, precision, value.integer);
  return rest;
}

static void print_record(FILE *stream, struct record record) {
  flockfile(stream);
  for (const char *text = take_string(&record); text && *text;) {
    size_t plain = strcspn(text, "%");
    fwrite(text, 1, plain, stream);
    text = text[plain] ? print_conversion(stream, text + plain, &record) : NULL;
  }
  funlockfile(stream);
}

// Prints `size` words from `position` on. False if there is no memory to join a wrapped record.
static bool print_words(FILE *stream, const struct gpu_print_buffer *buffer, uint64_t capacity,
                        uint64_t position, uint64_t size) {
  const uint64_t *words = &buffer->words[position % capacity];
  uint64_t *joined = NULL;
  if (position % capacity + size > capacity) {
    if (!(words = joined = malloc(size * sizeof *joined)))
      return false;
    for (uint64_t i = 0; i < size; i++)
      joined[i] = buffer->words[(position + i) % capacity];
  }
  print_record(stream, (struct record){(const char *)words, (const char *)(words + size)});
  free(joined);
  return true;
}

// The acquire pairs with the item's release, which makes the rest of the record visible.
static uint64_t await_header(const uint64_t *word, bool has_faulted) {
  uint64_t header = __atomic_load_n(word, __ATOMIC_ACQUIRE);
  if (!header && !has_faulted)
    for (uint64_t deadline = now_ns() + PRINT_PATIENCE_NS; !header && now_ns() < deadline;
         header = __atomic_load_n(word, __ATOMIC_ACQUIRE))
      sched_yield();
  return header;
}

// Caller holds printer->lock.
static void drain(struct gpu_printer *printer, struct gpu_print_buffer *buffer, bool has_faulted) {
  uint64_t capacity = printer->capacity, position = buffer->released;
  uint64_t end = __atomic_load_n(&buffer->positioned, __ATOMIC_ACQUIRE);
  uint64_t lost = 0;
  if (end - position > capacity)
    position = end - capacity;
  while (position != end) {
    uint64_t header = await_header(&buffer->words[position % capacity], has_faulted);
    if (!header && !has_faulted)
      break;
    uint64_t size = (uint32_t)header, kind = header - size;
    if ((kind != GPU_PRINT_OUTPUT && kind != GPU_PRINT_ASSERTION) || !size ||
        size > end - position) {
      size = 1; // part of a record that was never finished
    } else if (kind == GPU_PRINT_OUTPUT) {
      lost += !print_words(stdout, buffer, capacity, position + 1, size - 1);
    } else {
      fflush(stdout);
      lost += !print_words(stderr, buffer, capacity, position + 1, size - 1);
    }
    for (; size; size--)
      buffer->words[position++ % capacity] = 0;
  }
  fflush(stdout);

  uint64_t dropped = __atomic_load_n(&buffer->dropped, __ATOMIC_ACQUIRE);
  lost += dropped - printer->reported_drops;
  if (lost)
    fprintf(stderr,
            "offramp: the output of %" PRIu64 " printf calls was lost: the device's buffer of "
            "%" PRIu64 " KiB was full. Sync more often, or print less.\n",
            lost, capacity * sizeof(uint64_t) >> 10);
  // These come last: a thread that sees them takes the output as having appeared.
  printer->reported_drops = dropped;
  __atomic_store_n(&buffer->released, position, __ATOMIC_RELEASE);
}

void gpu_print_attach(struct gpu_printer *printer, void *memory, size_t size) {
  struct gpu_print_buffer *buffer = memset(memory, 0, size);
  uint64_t words = (size - sizeof *buffer) / sizeof(uint64_t);
  buffer->capacity = printer->capacity = UINT64_C(1) << (63 - __builtin_clzll(words));
  pthread_mutex_init(&printer->lock, NULL);
  printer->buffer = buffer;
}

void gpu_print_flush(struct gpu_printer *printer, bool has_faulted) {
  struct gpu_print_buffer *buffer = printer->buffer;
  if (!buffer || (__atomic_load_n(&buffer->positioned, __ATOMIC_ACQUIRE) ==
                      __atomic_load_n(&buffer->released, __ATOMIC_ACQUIRE) &&
                  __atomic_load_n(&buffer->dropped, __ATOMIC_ACQUIRE) == printer->reported_drops))
    return;
  pthread_mutex_lock(&printer->lock);
  drain(printer, buffer, has_faulted);
  pthread_mutex_unlock(&printer->lock);
}
