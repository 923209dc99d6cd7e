#include "formats/gpu_print.h"

#include <inttypes.h>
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

// The header of a record that has been written out, but lies behind one that is not whole.
#define WRITTEN UINT64_C(0xfff5a5c000000000)

// A record with no header yet belongs to an item that is still running, or that a fault has
// stopped. What lies behind it is written out all the same, and released when it is. That keeps
// each item's order: a later record of that item starts beyond `end`. Caller holds reader->lock.
static void drain(struct gpu_print_reader *reader, struct gpu_print_buffer *buffer) {
  uint64_t capacity = reader->capacity, released = buffer->released;
  uint64_t end = __atomic_load_n(&buffer->positioned, __ATOMIC_ACQUIRE);
  uint64_t lost = 0;
  reader->last_end = end;
  if (end - released > capacity)
    released = end - capacity;
  for (uint64_t position = released, size; position != end; position += size) {
    uint64_t *word = &buffer->words[position % capacity];
    // The acquire pairs with the item's release, which makes the rest of the record visible.
    uint64_t header = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    size = (uint32_t)header;
    uint64_t kind = header - size;
    if ((kind != GPU_PRINT_OUTPUT && kind != GPU_PRINT_ASSERTION && kind != WRITTEN) || !size ||
        size > end - position) {
      size = 1;
    } else if (kind != WRITTEN) {
      if (kind == GPU_PRINT_ASSERTION)
        fflush(stdout);
      lost += !print_words(kind == GPU_PRINT_OUTPUT ? stdout : stderr, buffer, capacity,
                           position + 1, size - 1);
      *word = WRITTEN + size;
    }
    if (header && released == position) {
      while (released != position + size)
        buffer->words[released++ % capacity] = 0;
    }
  }
  fflush(stdout);

  uint64_t dropped = __atomic_load_n(&buffer->dropped, __ATOMIC_ACQUIRE);
  lost += dropped - reader->reported_drops;
  if (lost)
    fprintf(stderr,
            "offramp: the output of %" PRIu64 " printf calls was lost: the device's buffer of "
            "%" PRIu64 " KiB was full. Sync more often, or print less.\n",
            lost, capacity * sizeof(uint64_t) >> 10);
  // These come last: a thread that sees them takes the output as having appeared.
  reader->reported_drops = dropped;
  __atomic_store_n(&buffer->released, released, __ATOMIC_RELEASE);
}

void gpu_print_attach(struct gpu_print_reader *reader, void *memory, size_t size) {
  struct gpu_print_buffer *buffer = memset(memory, 0, size);
  uint64_t words = (size - sizeof *buffer) / sizeof(uint64_t);
  buffer->capacity = reader->capacity = UINT64_C(1) << (63 - __builtin_clzll(words));
  reader->buffer = buffer;
}

void gpu_print_flush(struct gpu_print_reader *reader) {
  if (!gpu_print_is_pending(reader))
    return;
  // The stream's lock comes first, since the application may hold it as it calls.
  flockfile(stdout);
  pthread_mutex_lock(&reader->lock);
  drain(reader, reader->buffer);
  pthread_mutex_unlock(&reader->lock);
  funlockfile(stdout);
}
