// Work is offered at the one moment when a worker could miss it: the worker has seen an idle
// source, and is about to take it off the list. A write-protected page stops the worker there.
#include "host/workers.h"

#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct workers workers;
static struct worker_stream *idle;
static sem_t served;

void worker_stream_serve(struct worker_stream *for_workers) {
  for_workers->offer = OFFER_NONE;
  sem_post(&served);
}

// The worker's first write to the source is the one that clears `is_listed`. An offer just before
// that finds the source listed, and so leaves the rest to the worker.
static void offer_now(int number) {
  (void)number;
  // NOLINTNEXTLINE(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): it is a bare system call
  mprotect(idle, sizeof *idle, PROT_READ | PROT_WRITE);
  idle->offer = OFFER_RIPE;
}

int main(void) {
  cpu_set_t cpus;
  idle = mmap(NULL, sizeof *idle, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (idle == MAP_FAILED || sched_getaffinity(0, sizeof cpus, &cpus) != 0)
    return EXIT_FAILURE;
  sem_init(&served, 0, 0);
  workers_init(&workers, &cpus, 1);
  workers.looking++; // so that this starts no worker yet
  workers_offer(&workers, idle, false);
  workers.looking--;

  signal(SIGSEGV, offer_now);
  mprotect(idle, sizeof *idle, PROT_READ);
  alarm(20);
  workers_prepare(&workers);
  sem_wait(&served);
  workers_stop(&workers);
}
