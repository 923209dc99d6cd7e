#include "base/spares.h"

void *spares_take(struct spares *spares) {
  spin_lock(&spares->lock);
  struct spare *link = spares->first;
  if (link) {
    spares->first = link->next;
    spares->count--;
  }
  spin_unlock(&spares->lock);
  return link ? link->object : NULL;
}

bool spares_keep(struct spares *spares, void *object, struct spare *link, unsigned limit) {
  spin_lock(&spares->lock);
  bool has_room = !spares->is_closed && spares->count < limit;
  if (has_room) {
    *link = (struct spare){spares->first, object};
    spares->first = link;
    spares->count++;
  }
  spin_unlock(&spares->lock);
  return has_room;
}

void spares_close(struct spares *spares) {
  spin_lock(&spares->lock);
  spares->is_closed = true;
  spin_unlock(&spares->lock);
}
