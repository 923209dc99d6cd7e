// An image cut short anywhere is refused, with no read past its end.
#include "basic_kernels.h"
#include "formats/container.h"
#include "formats/elf_image.h"
#include "support.h"

#include <string.h>
#include <sys/mman.h>

static struct devices devices;
static char *guard; // no access from here on
static size_t cuts;

static bool is_valid_when_cut(ol_device_handle_t device, const void *bytes, size_t size) {
  bool is_valid = false;
  OK(olIsValidBinary(device, memcpy(guard - size, bytes, size), size, &is_valid));
  cuts++;
  return is_valid;
}

// PTX is left out: cut between two kernels, it is a smaller program.
static void cut_image(const struct image *image, void *unused) {
  (void)unused;
  for (size_t i = 0; is_elf(image->bytes, image->size) && i < devices.count; i++) {
    if (!is_valid_when_cut(devices.all[i], image->bytes, image->size))
      continue;
    for (size_t size = 0; size < image->size; size++)
      MUST(!is_valid_when_cut(devices.all[i], image->bytes, size));
  }
}

static void cut_container(void) {
  bool was_valid = false;
  for (size_t start = 0; start < basic_kernels_size;) {
    struct offload_binary_header header;
    memcpy(&header, basic_kernels + start, sizeof header);
    size_t end = start + header.size;
    for (size_t size = start + 1; size < end;
         size += size < start + 256 || size + 64 > end ? 1 : 61)
      MUST(!is_valid_when_cut(devices.host, basic_kernels, size));
    // A cut between two images leaves a smaller file, which still has those before it.
    bool is_valid = is_valid_when_cut(devices.host, basic_kernels, end);
    MUST(is_valid || !was_valid);
    was_valid = is_valid;
    start = end;
  }
  MUST(was_valid);
}

int main(void) {
  size_t room = (basic_kernels_size | 0xffff) + 1;
  char *pages = mmap(NULL, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MUST(pages != MAP_FAILED && !mprotect(pages, room, PROT_READ | PROT_WRITE));
  guard = pages + room;
  OK(olInit());
  OK(list_devices(&devices));
  MUST(!container_visit(basic_kernels, basic_kernels_size, cut_image, NULL) && cuts > 1000);
  cut_container();
  OK(olShutDown());
  printf("Tried %zu cuts on %zu devices.\n", cuts, devices.count);
  return 0;
}
