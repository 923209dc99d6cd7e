// The least that a program needs to run kernels through HSA. Any failure ends it with status 1.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define CHECK(call) check(call, #call)
void check(hsa_status_t status, const char *call);

// A packet's header but for its type: the barrier bit, and two fences of system scope.
enum { ORDERED = 0x1500 };

struct gpu {
  hsa_agent_t agent;
  hsa_amd_memory_pool_t pool;
  hsa_queue_t *queue;
  hsa_executable_t executable;
};

extern hsa_agent_t cpu;
extern hsa_amd_memory_pool_t fine_pool, coarse_pool; // The host's.
extern struct gpu gpus[2];
extern unsigned gpu_count;

// Starts HSA, and gives each GPU a queue and the kernels of a file that offramp-cc wrote.
// A queue's error or a memory fault is printed, and ends the program with status 3.
void client_start(const void *kernels, size_t size);
void client_stop(void);

// Memory that every GPU can reach.
void *client_allocate(hsa_amd_memory_pool_t pool, size_t size);

hsa_signal_t new_signal(void); // At 1.
void await(hsa_signal_t signal);

// Every kernel takes two pointers, and runs as one row of work-groups.
hsa_kernel_dispatch_packet_t kernel_packet(const struct gpu *gpu, const char *name, uint32_t groups,
                                           uint16_t group_size, void *first, void *second);

// Publishes a packet of any type, and returns its index.
uint64_t publish(const struct gpu *gpu, const void *packet);
void ring(const struct gpu *gpu, uint64_t index);

// Does both, and waits for completion.
void run(const struct gpu *gpu, hsa_kernel_dispatch_packet_t packet);
