// The one thread that plays all the GPUs, by giving each hardware queue a short turn.
// Its lock guards the queues, the page tables and everything else under gpu/ and isa/.
#pragma once

#include "base/macros.h"

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

// What came of a queue's turn, from the least urgent to the most.
enum activity { IDLE, DELAYED, WORKED };

struct queue {
  const struct queue_kind *kind;
  unsigned id, gpu;
  bool suspended;
  uint64_t ring, ring_size, read_pointer; // In the GPU's address space, and in bytes.
  uint64_t *doorbell;
  uint64_t resume_time; // When the delay before the next packet ends; 0 if none was drawn yet.
};

struct queue_kind {
  const char *name;
  size_t size; // Of the structure that begins with a queue.
  uint64_t silent_doorbell;
  enum activity (*run)(struct queue *queue);
  void (*abandon)(struct queue *queue); // Drops unfinished work. May be NULL.
};

extern const struct queue_kind aql_queue_kind, sdma_queue_kind;

void engine_lock(void);
void engine_unlock(void);

// Ends the engine's nap. Needs no lock.
void engine_wake(void);

// These are ioctls, and return an errno. The last takes the lock itself.
int engine_create_queue(struct kfd_ioctl_create_queue_args *request);
int engine_update_queue(struct kfd_ioctl_update_queue_args *request);
int engine_destroy_queue(struct kfd_ioctl_destroy_queue_args *request);

// A seeded number below `limit`.
uint32_t engine_random(uint32_t limit);

// Tells ROCr of a fault, and halts every queue of that GPU for good, as the driver does.
void engine_fault(unsigned gpu, uint64_t address, struct kfd_memory_exception_failure why);

// Whether the next packet must wait out a seeded delay. Once false, it is the next packet's turn.
bool queue_delay(struct queue *queue);

// Memory that the queue itself needs. The run stops if `what` is not mapped.
void *queue_reach(const struct queue *queue, uint64_t address, size_t size, const char *what);
