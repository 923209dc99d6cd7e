// The symbols of a program that have been looked up.
#include "core/program/program.h"

#include <libelf.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BUCKETS = 16 };

static struct symbol **bucket_of(const struct symbol_table *table, const char *name) {
  return &table->buckets[elf_gnu_hash(name) & (table->bucket_count - 1)];
}

struct symbol *symbol_table_find(const struct symbol_table *table, const char *name,
                                 ol_symbol_kind_t kind) {
  struct symbol *symbol = table->count ? *bucket_of(table, name) : NULL;
  while (symbol && (symbol->kind != kind || strcmp(symbol->name, name) != 0))
    symbol = symbol->next;
  return symbol;
}

static void put(struct symbol *symbol, void *table) {
  struct symbol **bucket = bucket_of(table, symbol->name);
  symbol->next = *bucket;
  *bucket = symbol;
}

// Hands each symbol to `take`, and frees the buckets.
static void dissolve(struct symbol_table table, void (*take)(struct symbol *, void *),
                     void *argument) {
  for (size_t i = 0; i < table.bucket_count; i++) {
    for (struct symbol *symbol = table.buckets[i], *next; symbol; symbol = next) {
      next = symbol->next;
      take(symbol, argument);
    }
  }
  free((void *)table.buckets);
}

ol_result_t symbol_table_add(struct symbol_table *table, struct symbol *symbol) {
  if (2 * table->count >= table->bucket_count) {
    struct symbol_table old = *table;
    size_t bucket_count = old.count ? 2 * old.bucket_count : FIRST_BUCKETS;
    struct symbol **buckets = (struct symbol **)calloc(bucket_count, sizeof(struct symbol *));
    if (!buckets)
      return out_of_memory();
    *table = (struct symbol_table){buckets, bucket_count, old.count};
    dissolve(old, put, table);
  }
  put(symbol, table);
  table->count++;
  return OL_SUCCESS;
}

static void close_symbol(struct symbol *symbol, void *unused) {
  (void)unused;
  object_close(symbol);
}

void symbol_table_close(struct symbol_table table) { dissolve(table, close_symbol, NULL); }
