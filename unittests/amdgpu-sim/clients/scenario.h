// What the scenarios of hsa-scenario share. Each uses HSA in one way, rightly or wrongly as its
// arguments say, and prints what came of it.
#pragma once

#include "base/list.h"
#include "client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scenario {
  struct list node;
  const char *name;
  int argument_count; // The fewest.
  void (*play)(char **arguments);
};
void scenario_add(struct scenario *scenario);

// Begins a function that is given `arguments`, which end with NULL. HSA has been started.
#define SCENARIO(name, argument_count)                                                             \
  static void name(char **arguments);                                                              \
  __attribute__((constructor)) static void add_##name(void) {                                      \
    static struct scenario scenario = {{0}, #name, argument_count, name};                          \
    scenario_add(&scenario);                                                                       \
  }                                                                                                \
  static void name(__attribute__((unused)) char **arguments)

static inline uint64_t number(const char *text) { return strtoull(text, NULL, 0); }
static inline bool is(const char *text, const char *word) { return !strcmp(text, word); }
_Noreturn void unknown_word(const char *text);

// Every array has this size.
enum { WORDS = 64, BYTES = WORDS * sizeof(uint32_t) };
uint32_t *vram(const struct gpu *gpu);
uint32_t *host_words(hsa_amd_memory_pool_t pool, uint32_t value);
void print_result(const uint32_t *words);

// Turns words such as "barrier,acquire=agent,release=none" into a header.
uint16_t header_of(const char *text, hsa_packet_type_t type);

typedef hsa_kernel_dispatch_packet_t dispatch_packet;
dispatch_packet increment(const struct gpu *gpu, const char *header, uint32_t *to, uint32_t *from);

// Returns the copy's signal, once it is complete.
hsa_signal_t copy(void *to, hsa_agent_t to_agent, void *from, hsa_agent_t from_agent);
