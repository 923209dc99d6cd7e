#include "driver/topology.h"
#include "base/macros.h"
#include "machine.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char root[] = "/sys/devices/virtual/kfd/kfd/topology/";

enum { HEAP_SYSTEM = 0, HEAP_PRIVATE_VRAM = 2, LINK_PCIE = 2, LINK_XGMI = 11, CACHE_LEVELS = 2 };
enum { SIMDS_PER_UNIT = 4, CACHE_OF_GPU_DATA = 9 };
enum { CAPABILITY_DOORBELL_TYPE_2 = 0x2000, CAPABILITY_SVM = 0x8000000 };

static bool linked(void) { return settings[SETTING_GPUS] > 1 && !settings[SETTING_NO_PEER]; }
static uint64_t first_simd(unsigned node) { return 0x80000000 + 0x1000 * node; }

static void put(FILE *file, const char *name, uint64_t value) {
  fprintf(file, "%s %" PRIu64 "\n", name, value);
}

// Each of these writes one file. `index` tells which bank, cache or link of the node is meant.

static void write_generation(FILE *file, unsigned node, unsigned index) {
  (void)node, (void)index;
  fputs("1\n", file);
}

static void write_system(FILE *file, unsigned node, unsigned index) {
  (void)node, (void)index;
  fputs("platform_oem 0\nplatform_id 0\nplatform_rev 1\n", file);
}

static void write_gpu_id(FILE *file, unsigned node, unsigned index) {
  (void)index;
  fprintf(file, "%u\n", node ? FIRST_GPU_ID + node - 1 : 0);
}

static void write_node(FILE *file, unsigned node, unsigned index) {
  (void)index;
  put(file, "cpu_cores_count", node ? 0 : sysconf(_SC_NPROCESSORS_ONLN));
  put(file, "simd_count", node ? COMPUTE_UNITS * SIMDS_PER_UNIT : 0);
  put(file, "mem_banks_count", 1);
  put(file, "caches_count", node ? CACHE_LEVELS : 0);
  // The CPU has no link to a GPU whose memory it cannot map.
  put(file, "io_links_count", node ? 1 + linked() : 0);
  put(file, "p2p_links_count", 0);
  put(file, "cpu_core_id_base", 0);
  put(file, "max_engine_clk_ccompute", 2000);
  if (!node)
    return;
  put(file, "simd_id_base", first_simd(node));
  put(file, "max_waves_per_simd", WAVES_PER_UNIT / SIMDS_PER_UNIT);
  put(file, "lds_size_in_kb", LOCAL_MEMORY_SIZE >> 10);
  put(file, "wave_front_size", LANES);
  put(file, "array_count", 1);
  put(file, "simd_arrays_per_engine", 1);
  put(file, "cu_per_simd_array", COMPUTE_UNITS);
  put(file, "simd_per_cu", SIMDS_PER_UNIT);
  put(file, "max_slots_scratch_cu", WAVES_PER_UNIT);
  put(file, "gfx_target_version", 90010);
  put(file, "vendor_id", 0x1002);
  put(file, "device_id", 0x740f);
  put(file, "location_id", (2 + node) << 8);
  put(file, "drm_render_minor", FIRST_RENDER_MINOR + node - 1);
  put(file, "hive_id", linked());
  put(file, "num_sdma_engines", 2);
  put(file, "num_sdma_xgmi_engines", 3);
  put(file, "num_sdma_queues_per_engine", 8);
  put(file, "num_cp_queues", 24);
  put(file, "max_engine_clk_fcompute", 1700);
  put(file, "fw_version", 120);
  put(file, "sdma_fw_version", 80);
  put(file, "capability",
      CAPABILITY_DOORBELL_TYPE_2 | (settings[SETTING_SVM] ? CAPABILITY_SVM : 0));
  put(file, "unique_id", UINT64_C(0x51d0000000000000) + node);
  put(file, "num_xcc", 1);
}

static void write_bank(FILE *file, unsigned node, unsigned index) {
  (void)index;
  put(file, "heap_type", node ? HEAP_PRIVATE_VRAM : HEAP_SYSTEM);
  put(file, "size_in_bytes",
      node ? (uint64_t)settings[SETTING_MEMORY] << 20
           : (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  put(file, "width", node ? 4096 : 64);
  put(file, "mem_clk_max", 1600);
}

static void write_cache(FILE *file, unsigned node, unsigned index) {
  put(file, "processor_id_low", first_simd(node));
  put(file, "level", index + 1);
  put(file, "size", index ? 8192 : 16);
  put(file, "cache_line_size", 64);
  put(file, "type", CACHE_OF_GPU_DATA);
  fputs("sibling_map 1,0,0,0\n", file);
}

// A GPU's first link leads to the CPU, and its second to the other GPU.
static void write_link(FILE *file, unsigned node, unsigned index) {
  put(file, "type", index ? LINK_XGMI : LINK_PCIE);
  put(file, "node_from", node);
  put(file, "node_to", index ? MAX_GPUS + 1 - node : 0);
  put(file, "weight", index ? 15 : 20);
  put(file, "max_bandwidth", index ? 50000 : 32000);
  put(file, "flags", 1);
}

static const struct {
  const char *pattern;
  void (*write)(FILE *file, unsigned node, unsigned index);
} files[] = {
    {"generation_id", write_generation},
    {"system_properties", write_system},
    {"nodes/[0-9]/gpu_id", write_gpu_id},
    {"nodes/[0-9]/properties", write_node},
    {"nodes/[0-9]/mem_banks/0/properties", write_bank},
    {"nodes/[1-9]/caches/[01]/properties", write_cache},
    {"nodes/[1-9]/io_links/[01]/properties", write_link},
};

bool topology_holds(const char *path) { return !strncmp(path, root, sizeof root - 1); }
unsigned topology_node_count(void) { return 1 + settings[SETTING_GPUS]; }

// Moves `*cursor` past the next digit and returns its value, or 0 if there is none.
static unsigned next_digit(const char **cursor) {
  const char *digit = strpbrk(*cursor, "0123456789");
  if (!digit)
    return 0;
  *cursor = digit + 1;
  return *digit - '0';
}

FILE *topology_open(const char *path) {
  const char *name = path + sizeof root - 1, *cursor = name;
  unsigned node = next_digit(&cursor), index = next_digit(&cursor);
  for (size_t i = 0; i < COUNT_OF(files) && node < topology_node_count(); i++) {
    if (fnmatch(files[i].pattern, name, 0))
      continue;
    FILE *file = fmemopen(NULL, 4096, "w+");
    if (file) {
      files[i].write(file, node, index);
      fseek(file, 0, SEEK_SET);
    }
    return file;
  }
  errno = ENOENT;
  return NULL;
}
