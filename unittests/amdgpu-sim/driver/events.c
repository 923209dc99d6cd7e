// As in Linux, an event that resets itself is remembered only if nobody was waiting for it.
#include "driver/events.h"
#include "base/list.h"
#include "driver/memory.h"
#include "machine.h"
#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Signal events have ids below the limit, and a mailbox each. The other kinds follow.
enum { EVENT_LIMIT = KFD_SIGNAL_EVENT_LIMIT + 64 };
// All of ROCr's queues share one event, so its own thread can take the wake-up that is meant for a
// thread in hsa_queue_destroy. KFD 1.14 ends that with event ages, which ROCr 5.2 does not use.
// Here no wait is longer than this, and ROCr then looks again.
enum { LONGEST_WAIT_MS = 100 };
#define EMPTY_MAILBOX UINT64_MAX

struct event {
  bool exists, resets_itself, set;
  uint32_t type;
  struct kfd_hsa_memory_exception_data fault;
  struct list watches;
};

// One thread's interest in one event.
struct watch {
  struct list node;
  pthread_cond_t *wake;
  bool fired, destroyed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // Guards all of this, and each watch.
static struct event events[EVENT_LIMIT];
static uint64_t mailbox_page;
static uint32_t mailboxes_used;

static struct event *event_of(uint32_t id) {
  return id < EVENT_LIMIT && events[id].exists ? &events[id] : NULL;
}

static void fire(struct event *event) {
  event->set = !event->resets_itself || list_empty(&event->watches);
  FOR_LIST (node, &event->watches) {
    struct watch *watch = CONTAINER_OF(node, struct watch, node);
    watch->fired = true;
    pthread_cond_signal(watch->wake);
  }
}

static void reset(struct event *event) { event->set = false; }

static void destroy(struct event *event) {
  event->exists = false;
  FOR_LIST (node, &event->watches) {
    struct watch *watch = CONTAINER_OF(node, struct watch, node);
    watch->destroyed = true;
    list_remove(node);
    pthread_cond_signal(watch->wake);
  }
}

static int apply(void (*action)(struct event *), uint32_t id) {
  pthread_mutex_lock(&lock);
  struct event *event = event_of(id);
  if (event)
    action(event);
  pthread_mutex_unlock(&lock);
  return event ? 0 : EINVAL;
}

int event_destroy(struct kfd_ioctl_destroy_event_args *request) {
  return apply(destroy, request->event_id);
}

int event_set(struct kfd_ioctl_set_event_args *request) { return apply(fire, request->event_id); }

int event_reset(struct kfd_ioctl_reset_event_args *request) {
  return apply(reset, request->event_id);
}

static uint64_t *mailboxes(void) {
  return memory_at(0, mailbox_page, KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t));
}

int event_create(struct kfd_ioctl_create_event_args *request) {
  bool is_signal = request->event_type == KFD_IOC_EVENT_SIGNAL;
  uint32_t id = is_signal ? 1 : KFD_SIGNAL_EVENT_LIMIT;
  uint32_t end = is_signal ? KFD_SIGNAL_EVENT_LIMIT : EVENT_LIMIT;
  pthread_mutex_lock(&lock);
  if (request->event_page_offset)
    mailbox_page = request->event_page_offset; // A buffer's handle, which is its address.
  while (id < end && events[id].exists)
    id++;
  bool possible = id < end && (!is_signal || mailboxes());
  if (possible) {
    events[id] = (struct event){
        .exists = true, .resets_itself = request->auto_reset, .type = request->event_type};
    list_init(&events[id].watches);
    request->event_id = request->event_slot_index = request->event_trigger_data = id;
    request->event_page_offset = is_signal;
  }
  if (possible && is_signal) {
    mailboxes()[id] = EMPTY_MAILBOX;
    mailboxes_used = id >= mailboxes_used ? id + 1 : mailboxes_used;
  }
  pthread_mutex_unlock(&lock);
  return possible ? 0 : ENOMEM;
}

void events_interrupt(void) {
  pthread_mutex_lock(&lock);
  uint64_t *mailbox = mailboxes();
  for (uint32_t id = 1; mailbox && id < mailboxes_used; id++) {
    if (mailbox[id] == EMPTY_MAILBOX)
      continue;
    mailbox[id] = EMPTY_MAILBOX;
    if (events[id].exists)
      fire(&events[id]);
  }
  pthread_mutex_unlock(&lock);
}

void events_raise_fault(unsigned gpu, uint64_t address, struct kfd_memory_exception_failure why) {
  pthread_mutex_lock(&lock);
  for (uint32_t id = KFD_SIGNAL_EVENT_LIMIT; id < EVENT_LIMIT; id++) {
    if (!events[id].exists || events[id].type != KFD_IOC_EVENT_MEMORY)
      continue;
    events[id].fault = (struct kfd_hsa_memory_exception_data){
        .failure = why, .va = address & ~UINT64_C(4095), .gpu_id = FIRST_GPU_ID + gpu};
    fire(&events[id]);
  }
  pthread_mutex_unlock(&lock);
}

static uint32_t wait_result(const struct watch *watches, uint32_t count, bool for_all) {
  uint32_t fired = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (watches[i].destroyed)
      return KFD_IOC_WAIT_RESULT_FAIL;
    fired += watches[i].fired;
  }
  return fired >= (for_all ? count : 1) ? KFD_IOC_WAIT_RESULT_COMPLETE
                                        : KFD_IOC_WAIT_RESULT_TIMEOUT;
}

int events_wait(struct kfd_ioctl_wait_events_args *request) {
  struct kfd_event_data *wanted = (void *)request->events_ptr;
  uint32_t count = request->num_events;
  uint64_t timeout = request->timeout < LONGEST_WAIT_MS ? request->timeout : LONGEST_WAIT_MS;
  uint64_t end = nanoseconds(CLOCK_REALTIME) + timeout * 1000000;
  struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
  pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
  struct watch watches[count + 1];

  pthread_mutex_lock(&lock);
  for (uint32_t i = 0; i < count; i++) {
    struct event *event = event_of(wanted[i].event_id);
    watches[i] = (struct watch){.wake = &wake, .fired = event && event->set, .destroyed = !event};
    list_init(&watches[i].node);
    if (event) {
      event->set &= !event->resets_itself;
      list_append(&event->watches, &watches[i].node);
    }
  }
  for (bool late = !request->timeout;; late = pthread_cond_timedwait(&wake, &lock, &deadline)) {
    request->wait_result = wait_result(watches, count, request->wait_for_all);
    if (late || request->wait_result != KFD_IOC_WAIT_RESULT_TIMEOUT)
      break;
  }
  for (uint32_t i = 0; i < count; i++) {
    list_remove(&watches[i].node);
    if (watches[i].fired && events[wanted[i].event_id].type == KFD_IOC_EVENT_MEMORY)
      wanted[i].memory_exception_data = events[wanted[i].event_id].fault;
  }
  pthread_mutex_unlock(&lock);
  pthread_cond_destroy(&wake);
  return request->wait_result == KFD_IOC_WAIT_RESULT_FAIL ? EIO : 0;
}
