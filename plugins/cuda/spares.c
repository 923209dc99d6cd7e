#include "spares.h"

void *cuda_take_spare(struct spares *spares) {
  spin_lock(&spares->lock);
  struct spare *spare = spares->first;
  if (spare) {
    spares->first = spare->next;
    spares->count--;
  }
  spin_unlock(&spares->lock);
  return spare;
}

bool cuda_keep_spare(struct spares *spares, struct spare *spare, unsigned limit) {
  spin_lock(&spares->lock);
  bool has_room = spares->count < limit;
  if (has_room) {
    spare->next = spares->first;
    spares->first = spare;
    spares->count++;
  }
  spin_unlock(&spares->lock);
  return has_room;
}
