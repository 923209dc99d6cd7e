// The checker's own reads and writes of any device's memory. They pass by the application's queues,
// and by the refusal of ranges that leave an allocation.
#pragma once

#include "core/device/device.h"

enum { PROBE_PAGE = 4 * KIB };

struct span {
  struct device *root;
  ol_alloc_type_t type;
  char *address;
  size_t size;
};

// A page that the host and the devices of `root`'s platform reach, or NULL.
void *probe_page_take(struct device *root);
void probe_page_return(void *page);
void probes_stop(void);

// The caller of these two holds no lock. They do nothing on a device that is lost.
void probe_fill(struct span span, unsigned char byte);
// The offset of the first byte that differs, or SIZE_MAX. On a GPU it reads one page at most.
size_t probe_find_other(struct span span, unsigned char byte);
// Whether this thread is in one of them.
bool probe_is_running(void);
