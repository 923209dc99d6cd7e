// Usage: hsa-scenario NAME [ARGUMENT]...
#include "scenario.h"
#include "scenario_kernels.h"

enum { EXIT_USAGE = 2 };

static struct list scenarios = LIST_INITIALIZER(scenarios);

void scenario_add(struct scenario *scenario) { list_append(&scenarios, &scenario->node); }

void unknown_word(const char *text) {
  fprintf(stderr, "this scenario does not know '%s'\n", text);
  _Exit(EXIT_USAGE);
}

uint32_t *vram(const struct gpu *gpu) { return client_allocate(gpu->pool, BYTES); }

uint32_t *host_words(hsa_amd_memory_pool_t pool, uint32_t value) {
  uint32_t *words = client_allocate(pool, BYTES);
  for (size_t i = 0; i < WORDS; i++)
    words[i] = value;
  return words;
}

void print_result(const uint32_t *words) { printf("result %u\n", words[WORDS - 1]); }

uint16_t header_of(const char *text, hsa_packet_type_t type) {
  unsigned acquire = strstr(text, "acquire=none") ? 0 : strstr(text, "acquire=agent") ? 1 : 2;
  unsigned release = strstr(text, "release=none") ? 0 : strstr(text, "release=agent") ? 1 : 2;
  return type | !!strstr(text, "barrier") << HSA_PACKET_HEADER_BARRIER |
         acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

dispatch_packet increment(const struct gpu *gpu, const char *header, uint32_t *to, uint32_t *from) {
  dispatch_packet packet = kernel_packet(gpu, "increment", 1, WORDS, to, from);
  packet.header = header_of(header, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  return packet;
}

hsa_signal_t copy(void *to, hsa_agent_t to_agent, void *from, hsa_agent_t from_agent) {
  hsa_signal_t done = new_signal();
  CHECK(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, BYTES, 0, NULL, done));
  await(done);
  return done;
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  FOR_LIST (node, &scenarios) {
    const struct scenario *scenario = CONTAINER_OF(node, struct scenario, node);
    if (argc < 2 + scenario->argument_count || !is(argv[1], scenario->name))
      continue;
    client_start(scenario_kernels, scenario_kernels_size);
    scenario->play(argv + 2);
    client_stop();
    return 0;
  }
  fputs("usage: hsa-scenario NAME [ARGUMENT]...\n", stderr);
  return EXIT_USAGE;
}
