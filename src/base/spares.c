#include "base/spares.h"

static struct spare *take(struct spares *spares) {
  spin_lock(&spares->lock);
  struct spare *link = spares->first;
  if (link) {
    spares->first = link->next;
    spares->count--;
  }
  spin_unlock(&spares->lock);
  return link;
}

void *spares_take(struct spares *spares) {
  struct spare *link = take(spares);
  return link ? link->object : NULL;
}

void spares_drop_all(struct spares *spares) {
  for (struct spare *link; (link = take(spares));)
    link->drop(link->object);
}

bool spares_keep(struct spares *spares, void *object, struct spare *link, unsigned limit) {
  spin_lock(&spares->lock);
  bool has_room = !spares->is_closed && spares->count < limit;
  if (has_room) {
    *link = (struct spare){spares->first, object, link->drop};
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
  spares_drop_all(spares);
}
