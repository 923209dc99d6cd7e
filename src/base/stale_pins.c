#include "base/stale_pins.h"

#include "base/arithmetic.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct reservation {
  struct reservation *next;
  struct range range;
};

static pthread_mutex_t lock; // guards the rest; the count of pins is also read without it
static struct list pins = LIST_INITIALIZER(pins);
static atomic_size_t pin_count;
static struct reservation *reservations;
static unsigned reservers;

struct range whole_pages(struct range range) {
  size_t page = (size_t)getpagesize();
  return (struct range){range.begin - range.begin % page, round_up(range.end, page)};
}

bool range_is_mapped(struct range range) {
  range = whole_pages(range);
  return msync((void *)range.begin, range_size(range), MS_ASYNC) == 0;
}

void stale_pin_init(struct stale_pin *pin, struct range range) {
  list_init(&pin->link);
  pin->range = range;
}

void stale_pin_add(struct stale_pin *pin) {
  pthread_mutex_lock(&lock);
  if (list_empty(&pin->link)) {
    list_append(&pins, &pin->link);
    pin_count++;
  }
  pthread_mutex_unlock(&lock);
}

void stale_pin_remove(struct stale_pin *pin) {
  pthread_mutex_lock(&lock);
  pin_count -= !list_empty(&pin->link);
  list_remove(&pin->link);
  pthread_mutex_unlock(&lock);
}

// Halves a range of whole pages until each part is all mapped, or all hole.
static void reserve_holes(struct range range) {
  struct reservation *reservation = range_is_mapped(range) ? NULL : malloc(sizeof *reservation);
  if (!reservation)
    return;
  size_t size = range_size(range), page = (size_t)getpagesize();
  if (mmap((void *)range.begin, size, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
           0) != MAP_FAILED) {
    *reservation = (struct reservation){reservations, range};
    reservations = reservation;
    return;
  }
  free(reservation);
  uintptr_t middle = range.begin + size / page / 2 * page;
  if (middle > range.begin) {
    reserve_holes((struct range){range.begin, middle});
    reserve_holes((struct range){middle, range.end});
  }
}

bool stale_pins_reserve(void) {
  if (!pin_count)
    return false;
  pthread_mutex_lock(&lock);
  reservers++;
  FOR_LIST (node, &pins)
    reserve_holes(whole_pages(CONTAINER_OF(node, struct stale_pin, link)->range));
  pthread_mutex_unlock(&lock);
  return true;
}

void stale_pins_release(const bool *is_reserved) {
  if (!*is_reserved)
    return;
  pthread_mutex_lock(&lock);
  reservers--;
  for (struct reservation *reservation; !reservers && (reservation = reservations);) {
    reservations = reservation->next;
    munmap((void *)reservation->range.begin, range_size(reservation->range));
    free(reservation);
  }
  pthread_mutex_unlock(&lock);
}
