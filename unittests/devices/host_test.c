// How the host device splits, on made-up topologies and on this machine.
#include "core/device/device.h"
#include "fixture.h"
#include "host/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The two threads of a core are numbered four apart, as on most machines.
#define TWO_NODES "pack:2 numa:1 l3:1(size=8MB) l2:2 core:1 pu:2(indexes=0,4,1,5,2,6,3,7)"
#define DOMAIN(name) OL_DEVICE_AFFINITY_DOMAIN_FLAG_##name

typedef ol_device_partition_property_t property;
enum { MAX_PARTS = 16 };

static ol_device_handle_t parts[MAX_PARTS];

static cpu_set_t cpus_of(ol_device_handle_t handle) {
  struct device *found;
  OK(object_acquire(handle, OBJECT_DEVICE, "handle", (void *)&found));
  cpu_set_t cpus = found->driver_device->cpus;
  object_release(found);
  return cpus;
}

// Splits into `parts`, and gives each one's compute units and CPUs, such as "2:04 2:15".
static const char *split(ol_device_handle_t whole, const property *properties, size_t length) {
  static char text[256];
  size_t count;
  OK(olPartitionDevice(whole, properties, length, MAX_PARTS, parts, &count));
  char *end = text;
  for (size_t i = 0; i < count; i++) {
    cpu_set_t cpus = cpus_of(parts[i]);
    end += sprintf(end, i ? " %u:" : "%u:", ASK(uint32_t, parts[i], NUM_COMPUTE_UNITS));
    for (int cpu = 0; cpu < 8; cpu++)
      end += CPU_ISSET(cpu, &cpus) ? sprintf(end, "%d", cpu) : 0;
  }
  return text;
}

static const char *equally(ol_device_handle_t whole, uint32_t units) {
  return split(whole, &(property){OL_DEVICE_PARTITION_EQUALLY, units}, 1);
}

static const char *by_domain(ol_device_handle_t whole, uint32_t domain) {
  return split(whole, &(property){OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain}, 1);
}

TEST(a_split_by_size_keeps_the_threads_of_a_core_together) {
  ol_device_handle_t cpu = start_on(TWO_NODES, NULL);
  assert_string_equal(equally(cpu, 2), "2:04 2:15 2:26 2:37");
  assert_string_equal(equally(cpu, 3), "3:014 3:256");
  assert_string_equal(equally(cpu, 8), "8:01234567");
  const ol_device_partition_t by_counts = OL_DEVICE_PARTITION_BY_COUNTS;
  property sizes[] = {{by_counts, 4}, {by_counts, 1}, {by_counts, 2}}, told[3];
  assert_string_equal(split(cpu, sizes, 3), "4:0145 1:2 2:36");
  OK(olGetDeviceInfo(parts[2], OL_DEVICE_INFO_PARTITION_TYPE, sizeof told, told));
  assert_memory_equal(told, sizes, sizeof sizes);
}

TEST(a_split_by_domain_follows_the_nodes_and_the_caches) {
  ol_device_handle_t cpu = start_on(TWO_NODES, NULL);
  assert_int_equal(ASK(uint32_t, cpu, PARTITION_AFFINITY_DOMAIN),
                   DOMAIN(NUMA) | DOMAIN(L3_CACHE) | DOMAIN(L2_CACHE) | DOMAIN(NEXT_PARTITIONABLE));
  assert_string_equal(by_domain(cpu, DOMAIN(L2_CACHE)), "2:04 2:15 2:26 2:37");
  assert_string_equal(by_domain(cpu, DOMAIN(L3_CACHE)), "4:0145 4:2367");
  assert_string_equal(by_domain(cpu, DOMAIN(NUMA)), "4:0145 4:2367");
  assert_int_equal(2 * ASK(uint64_t, parts[0], GLOBAL_MEM_CACHE_SIZE),
                   ASK(uint64_t, cpu, GLOBAL_MEM_CACHE_SIZE));
  property missing = {OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, DOMAIN(L4_CACHE)};
  FAILS(UNSUPPORTED, "L4_CACHE does not split", olPartitionDevice(cpu, &missing, 1, 0, NULL, NULL));
}

TEST(the_outer_and_the_inner_cache_are_domains_too) {
  ol_device_handle_t cpu = start_on("l4:2 l1:2 pu:2", NULL);
  assert_string_equal(by_domain(cpu, DOMAIN(L4_CACHE)), "4:0123 4:4567");
  assert_string_equal(by_domain(cpu, DOMAIN(L1_CACHE)), "2:01 2:23 2:45 2:67");
}

TEST(a_cpu_with_two_kinds_of_memory_is_in_one_part) {
  ol_device_handle_t cpu = start_on("pack:2 [numa] [numa] pu:2", NULL);
  assert_string_equal(by_domain(cpu, DOMAIN(NUMA)), "2:01 2:23");
}

TEST(a_part_splits_again_and_outlives_its_parent) {
  ol_device_handle_t cpu = start_on(TWO_NODES, NULL);
  assert_string_equal(by_domain(cpu, DOMAIN(NEXT_PARTITIONABLE)), "4:0145 4:2367");
  ol_device_handle_t node = parts[1];
  assert_int_equal(ASK(property, node, PARTITION_TYPE).Value, DOMAIN(NUMA));
  assert_string_equal(by_domain(node, DOMAIN(NEXT_PARTITIONABLE)), "2:26 2:37");
  ol_device_handle_t core = parts[1];
  assert_int_equal(ASK(property, core, PARTITION_TYPE).Value, DOMAIN(L2_CACHE));
  assert_int_equal(ASK(uint32_t, core, PARTITION_AFFINITY_DOMAIN), 0);
  property next = {OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, DOMAIN(NEXT_PARTITIONABLE)};
  FAILS(UNSUPPORTED, "BY_AFFINITY_DOMAIN", olPartitionDevice(core, &next, 1, 0, NULL, NULL));

  OK(olReleaseDevice(node));
  assert_string_equal(equally(core, 1), "1:3 1:7");
  char filled[4] = "";
  ol_queue_handle_t own;
  OK(olCreateQueue(parts[1], &own));
  OK(olMemFill(own, filled, 1, "x", 3));
  OK(olSyncQueue(own));
  assert_string_equal(filled, "xxx");
}

TEST(parts_share_out_a_quota_and_all_the_cpus) {
  ol_device_handle_t cpu = start_on(TWO_NODES, QUOTA_ROOT);
  assert_int_equal(ASK(uint32_t, cpu, NUM_COMPUTE_UNITS), 4);
  assert_string_equal(equally(cpu, 1), "1:04 1:15 1:26 1:37");
  assert_string_equal(by_domain(cpu, DOMAIN(NUMA)), "2:0145 2:2367");
  FAILS(INVALID_SIZE, "the device has 4",
        olPartitionDevice(cpu, &(property){OL_DEVICE_PARTITION_EQUALLY, 5}, 1, 0, NULL, NULL));
}

static uint32_t memory_clock_below(const char *root) {
  uint32_t rate = ASK(uint32_t, start_on(TWO_NODES, root), MEMORY_CLOCK_RATE);
  OK(olShutDown());
  return rate;
}

// Makes the folders on the way.
static void put_file(const char *root, const char *name, const void *bytes, size_t size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  int file = open(path, O_WRONLY | O_CREAT, 0600);
  assert_int_equal(file < 0 ? -1 : write(file, bytes, size), size);
  close(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

TEST(the_memory_clock_is_the_firmwares_or_else_nominal) {
  char root[] = "firmware-XXXXXX";
  assert_non_null(mkdtemp(root));
  assert_int_equal(memory_clock_below(root), 1600);
  uint8_t entry[0x28] = {17, sizeof entry};
  put_file(root, "sys/firmware/dmi/entries/17-0/raw", entry, sizeof entry); // an empty slot
  assert_int_equal(memory_clock_below(root), 1600);
  memcpy(&entry[0x20], &(uint16_t){4800}, sizeof(uint16_t));
  put_file(root, "sys/firmware/dmi/entries/17-1/raw", entry, sizeof entry);
  assert_int_equal(memory_clock_below(root), 2400);
  static const char record[] = "E:MEMORY_DEVICE_1_SPEED_MTS=6400\n"
                               "E:MEMORY_DEVICE_1_CONFIGURED_SPEED_MTS=5600\n"
                               "E:MEMORY_DEVICE_2_CONFIGURED_SPEED_MTS=5200\n"
                               "E:MEMORY_ARRAY_NUM_DEVICES=4\n";
  put_file(root, "run/udev/data/+dmi:id", record, strlen(record));
  assert_int_equal(memory_clock_below(root), 2600);
  assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

TEST(a_split_that_runs_out_of_memory_keeps_no_part) {
  ol_device_handle_t cpu = start_on(TWO_NODES, NULL);
  property halves = {OL_DEVICE_PARTITION_EQUALLY, 4};
  size_t nth = 1;
  for (;; nth++) {
    failing_allocation = nth;
    ol_result_t result = olPartitionDevice(cpu, &halves, 1, 2, parts, NULL);
    if (failing_allocation)
      break;
    FAILS(OUT_OF_RESOURCES, "memory", result);
  }
  failing_allocation = 0;
  assert_in_range(nth, 5, 50);
  assert_int_equal(ASK(uint32_t, parts[0], REFERENCE_COUNT), 1);
}

//===-- This machine ------------------------------------------------------------------------===//

static ol_program_handle_t load_probe(ol_device_handle_t cpu) {
  static char bytes[1 << 20];
  int file = open(CPU_PROBE, O_RDONLY);
  size_t size = file < 0 ? 0 : (size_t)read(file, bytes, sizeof bytes);
  assert_in_range(size, 1, sizeof bytes - 1);
  ol_program_handle_t program;
  OK(olCreateProgram(cpu, bytes, size, &program));
  close(file);
  return program;
}

static size_t symbols_read;

GElf_Sym *__real_gelf_getsym(Elf_Data *table, int index, GElf_Sym *out_symbol);
// NOLINTNEXTLINE(misc-use-internal-linkage): the linker calls this
GElf_Sym *__wrap_gelf_getsym(Elf_Data *table, int index, GElf_Sym *out_symbol) {
  symbols_read++;
  return __real_gelf_getsym(table, index, out_symbol);
}

static bool check_variable(ol_symbol_handle_t symbol, void *count) {
  char name[32], right[32];
  OK(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_NAME, sizeof name, name));
  snprintf(right, sizeof right, "variable_%d",
           *INFO(int *, olGetSymbolInfo, symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS));
  *(size_t *)count += strcmp(name, right) == 0;
  return true;
}

TEST(listing_symbols_reads_their_table_only_a_few_times) {
  ol_program_handle_t program = load_probe(start_on(NULL, NULL));
  size_t count = symbols_read = 0;
  OK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_GLOBAL_VARIABLE, check_variable, &count));
  assert_int_equal(count, 1000);
  assert_in_range(symbols_read, count, 20 * count);
  static const char *const missing[] = {"a", "variable_", "variable_5000", "z"};
  for (size_t i = 0; i < COUNT_OF(missing); i++)
    FAILS(
        NOT_FOUND, missing[i],
        olGetSymbol(program, missing[i], OL_SYMBOL_KIND_GLOBAL_VARIABLE, &(ol_symbol_handle_t){0}));
}

TEST(a_kernel_on_a_part_runs_only_on_that_parts_cpus) {
  ol_device_handle_t cpu = start_on(NULL, NULL);
  uint32_t units = ASK(uint32_t, cpu, NUM_COMPUTE_UNITS);
  if (units < 2)
    SKIP("the process has one compute unit");
  ol_symbol_handle_t probe = symbol_of(load_probe(cpu), "note_cpus", OL_SYMBOL_KIND_KERNEL);
  OK(olPartitionDevice(cpu, &(property){OL_DEVICE_PARTITION_EQUALLY, units / 2}, 1, 2, parts,
                       NULL));

  cpu_set_t seen[2] = {0};
  for (size_t i = 0; i < 2; i++) {
    cpu_set_t *argument = &seen[i], own_cpus = cpus_of(parts[i]);
    ol_kernel_launch_size_args_t shape = grid(1, 1);
    ol_queue_handle_t own;
    OK(olCreateQueue(parts[i], &own));
    // On a whole device the waiting thread would run these itself.
    for (int round = 0; round < 100; round++) {
      OK(olLaunchKernel(round % 2 ? own : NULL, parts[i], probe, (void *)&argument,
                        sizeof(cpu_set_t *), &shape));
      OK(olSyncQueue(own));
    }
    assert_true(CPU_EQUAL(&seen[i], &own_cpus));
  }
  CPU_AND(&seen[0], &seen[0], &seen[1]);
  assert_int_equal(CPU_COUNT(&seen[0]), 0);
}

static int is_thread(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static int count_threads(void) {
  struct dirent **entries;
  int count = scandir("/proc/self/task", &entries, is_thread, NULL);
  assert_in_range(count, 1, 100);
  for (int i = 0; i < count; i++)
    free(entries[i]);
  free((void *)entries);
  return count;
}

TEST(listing_asking_and_splitting_start_no_thread) {
  int before = count_threads();
  ol_device_handle_t cpu = start_on(NULL, NULL);
  size_t size;
  for (ol_device_info_t name = 0; name < OL_DEVICE_INFO_LAST; name++)
    OK(olGetDeviceInfoSize(cpu, name, &size));
  OK(olPartitionDevice(cpu, &(property){OL_DEVICE_PARTITION_EQUALLY, 1}, 1, 1, parts, NULL));
  // An earlier test's thread may still be listed for a moment after it was joined.
  assert_in_range(count_threads(), 1, before);
}
