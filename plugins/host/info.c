// The host device's answers to queries. Names, types and compute units need no file and no hwloc.
#include "formats/host_image.h"
#include "host.h"
#include "system.h"
#include "topology.h"

#include <cpuid.h>
#include <string.h>
#include <sys/platform/x86.h>
#include <time.h>

#define HAS CPU_FEATURE_ACTIVE

enum {
  IEEE_754 = OL_DEVICE_FP_CAPABILITY_FLAG_FMA - 1, // every flag before FMA
  EVERY_SCOPE = 2 * OL_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM - 1,
  EVERY_ACCESS = 2 * OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS - 1,
};

struct question {
  const struct plugin_device *device;
  uint64_t number; // the rule's
  struct answer *answer;
};

//===-- The processor -----------------------------------------------------------------------===//

// The levels of the x86-64 psABI.
static unsigned level(void) {
  if (!(HAS(CMPXCHG16B) && HAS(LAHF64_SAHF64) && HAS(POPCNT) && HAS(SSE3) && HAS(SSSE3) &&
        HAS(SSE4_1) && HAS(SSE4_2)))
    return 1;
  if (!(HAS(AVX) && HAS(AVX2) && HAS(BMI1) && HAS(BMI2) && HAS(F16C) && HAS(FMA) && HAS(LZCNT) &&
        HAS(MOVBE)))
    return 2;
  // Each CPU with these has AVX512VL too. glibc's test for that overflows a shift.
  return HAS(AVX512F) && HAS(AVX512BW) && HAS(AVX512CD) && HAS(AVX512DQ) ? 4 : 3;
}

static ol_result_t architecture(struct question q) {
  return answer_text(q.answer, level() > 1 ? "x86-64-v%u" : "x86-64", level());
}

static ol_result_t level_number(struct question q) { return answer_number(q.answer, level()); }

static ol_result_t brand(struct question q) {
  enum { FIRST_LEAF = 2, LEAVES = 3 };
  unsigned words[4 * LEAVES + 1] = {0};
  for (unsigned leaf = 0, *w = words; leaf < LEAVES; leaf++, w += 4)
    __get_cpuid(0x80000000 + FIRST_LEAF + leaf, &w[0], &w[1], &w[2], &w[3]);
  const char *text = (const char *)words;
  text += strspn(text, " ");
  size_t length = strlen(text);
  while (length && text[length - 1] == ' ')
    length--;
  return length ? answer_text(q.answer, "%.*s", (int)length, text) : architecture(q);
}

static const struct vendor {
  const char *signature, *name;
  uint32_t pci_id;
} vendors[] = {
    {"GenuineIntel", "Intel", 0x8086},   {"AuthenticAMD", "AMD", 0x1022},
    {"HygonGenuine", "Hygon", 0x1d94},   {"CentaurHauls", "VIA", 0x1106},
    {"  Shanghai  ", "Zhaoxin", 0x1d17},
};

// A maker that is not in the table goes by its signature, which is left in `words`.
static struct vendor find_vendor(unsigned words[4]) {
  __cpuid(0, words[3], words[0], words[2], words[1]);
  words[3] = 0;
  for (size_t i = 0; i < COUNT_OF(vendors); i++) {
    if (strcmp((const char *)words, vendors[i].signature) == 0)
      return vendors[i];
  }
  return (struct vendor){.name = (const char *)words};
}

static ol_result_t vendor(struct question q) {
  return answer_text(q.answer, "%s", find_vendor((unsigned[4]){0}).name);
}

static ol_result_t vendor_id(struct question q) {
  return answer_number(q.answer, find_vendor((unsigned[4]){0}).pci_id);
}

static unsigned read_signature(void) {
  unsigned words[4];
  __cpuid(1, words[0], words[1], words[2], words[3]);
  return words[0];
}

static ol_result_t signature(struct question q) {
  return answer_number(q.answer, read_signature());
}

// Family, model and stepping.
static ol_result_t version(struct question q) {
  unsigned bits = read_signature();
  return answer_text(q.answer, "%u.%u.%u", (bits >> 8 & 0xf) + (bits >> 20 & 0xff),
                     (bits >> 4 & 0xf) | (bits >> 12 & 0xf0), bits & 0xf);
}

// The rule's number is the size of an element.
static ol_result_t vector_width(struct question q) {
  return answer_number(q.answer, (level() < 3 ? 16 : level() < 4 ? 32 : 64) / q.number);
}

static ol_result_t half_width(struct question q) {
  return HAS(AVX512_FP16) ? vector_width(q) : answer_number(q.answer, 0);
}

static ol_result_t fp_config(struct question q) {
  return answer_number(q.answer, IEEE_754 | (HAS(FMA) ? OL_DEVICE_FP_CAPABILITY_FLAG_FMA : 0));
}

// Without its own instructions, each operation is done on floats and rounded again.
static ol_result_t half_config(struct question q) {
  return HAS(AVX512_FP16)
             ? fp_config(q)
             : answer_number(q.answer, IEEE_754 | OL_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT);
}

static ol_result_t bfloat16(struct question q) { return answer_number(q.answer, HAS(AVX512_BF16)); }

//===-- The machine -------------------------------------------------------------------------===//

static ol_result_t clock_rate(struct question q) {
  return answer_number(q.answer, system_cpu_clock(&q.device->real_cpus));
}

// liboffload's clients expect more than 0, but a virtual machine's firmware does not say.
static ol_result_t memory_clock_rate(struct question q) {
  enum { DDR4_3200_MHZ = 1600 };
  uint64_t rate = system_memory_clock();
  return answer_number(q.answer, rate ? rate : DDR4_3200_MHZ);
}

static ol_result_t timer_step(struct question q) {
  struct timespec step = {0};
  clock_getres(CLOCK_MONOTONIC, &step);
  return answer_number(q.answer, (uint64_t)step.tv_nsec);
}

static ol_result_t memory_size(struct question q) {
  return answer_number(q.answer, system_memory_size());
}

static ol_result_t memory_free(struct question q) {
  return answer_number(q.answer, system_memory_free());
}

static ol_result_t has_ecc(struct question q) {
  if (!system_shows_ecc())
    return fail(OL_ERRC_UNSUPPORTED, "the kernel has no EDAC driver for this memory");
  return answer_number(q.answer, true);
}

// The rule's number tells whether it is a line that is asked for.
static ol_result_t cache_size(struct question q) {
  uint64_t size, line_size;
  TRY(topology_cache(&q.device->cpus, &size, &line_size));
  uint64_t bytes = q.number ? line_size : size;
  if (!bytes)
    return fail(OL_ERRC_UNSUPPORTED, "hwloc does not know it for this CPU");
  return answer_number(q.answer, bytes);
}

//===-- The device --------------------------------------------------------------------------===//

static ol_result_t compute_units(struct question q) {
  return answer_number(q.answer, q.device->compute_units);
}

static ol_result_t cpu_count(struct question q) {
  return answer_number(q.answer, (uint64_t)CPU_COUNT(&q.device->cpus));
}

static ol_result_t domains(struct question q) {
  const uint32_t next = OL_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE;
  uint32_t found = 0;
  for (uint32_t domain = 1; domain < next; domain *= 2) {
    size_t groups;
    TRY(topology_group(&q.device->cpus, domain, NULL, &groups));
    found |= groups > 1 ? domain | next : 0;
  }
  return answer_number(q.answer, found);
}

static ol_result_t partitions(struct question q) {
  static const ol_device_partition_t ways[] = {OL_DEVICE_PARTITION_EQUALLY,
                                               OL_DEVICE_PARTITION_BY_COUNTS,
                                               OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN};
  TRY(domains(q));
  return answer_bytes(q.answer, ways, sizeof ways - (q.answer->number ? 0 : sizeof *ways));
}

// The answer is computed, or refused, or is the bytes, or else is the number.
static const struct rule {
  ol_device_info_t name;
  uint64_t number;
  ol_result_t (*compute)(struct question);
  const char *refusal;
  const void *bytes;
  size_t size;
} rules[] = {
#define RULE(name, ...) {OL_DEVICE_INFO_##name, __VA_ARGS__}
#define BYTES(...) .bytes = (__VA_ARGS__), .size = sizeof(__VA_ARGS__)
    // Searched in order, so what is asked often comes first.
    RULE(NUM_COMPUTE_UNITS, .compute = compute_units),
    RULE(TYPE, .number = OL_DEVICE_TYPE_HOST),
    RULE(COOPERATIVE_LAUNCH_SUPPORT, .number = true),
    RULE(NUM_LANES, .number = HOST_IMAGE_LANES),
    RULE(MAX_WORK_GROUP_SIZE, .number = HOST_GROUP_ITEMS),

    RULE(NAME, .compute = brand),
    RULE(PRODUCT_NAME, .compute = brand),
    RULE(UID, BYTES("HOST")),
    RULE(VENDOR, .compute = vendor),
    RULE(VENDOR_ID, .compute = vendor_id),
    RULE(DEVICE_ID, .compute = signature),
    RULE(ARCHITECTURE, .compute = architecture),
    RULE(VERSION, .compute = version),
    RULE(IP_VERSION, .compute = level_number),
    RULE(DRIVER_VERSION, BYTES(OFFRAMP_VERSION)),
    RULE(BACKEND_RUNTIME_VERSION, BYTES(OFFRAMP_VERSION)),
    RULE(AVAILABLE, .number = true),
    RULE(MAX_CLOCK_FREQUENCY, .compute = clock_rate),
    RULE(PROFILING_TIMER_RESOLUTION, .compute = timer_step),

    RULE(MAX_WORK_GROUP_SIZE_PER_DIMENSION,
         BYTES((const uint32_t[]){HOST_GROUP_ITEMS, HOST_GROUP_ITEMS, HOST_GROUP_ITEMS})),
    RULE(MAX_WORK_GROUPS_3D,
         BYTES((const size_t[]){HOST_GROUPS_X, HOST_GROUPS_YZ, HOST_GROUPS_YZ})),
    RULE(MAX_WORK_SIZE, .number = UINT32_MAX),
    RULE(MAX_WORK_SIZE_PER_DIMENSION,
         BYTES((const uint32_t[]){UINT32_MAX, (HOST_GROUPS_YZ * HOST_GROUP_ITEMS),
                                  (HOST_GROUPS_YZ * HOST_GROUP_ITEMS)})),
    RULE(MAX_PARAMETER_SIZE, .compute = memory_size),
    RULE(EXECUTION_CAPABILITIES, .number = OL_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL |
                                           OL_DEVICE_EXEC_CAPABILITY_FLAG_NATIVE_KERNEL),
    RULE(COMPILER_AVAILABLE, .number = false),
    RULE(IL_VERSION, BYTES("")),
    RULE(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, .number = false),
    RULE(ASYNC_BARRIER, .number = false),
    RULE(ATOMIC_MEMORY_SCOPE_CAPABILITIES, .number = EVERY_SCOPE),
    RULE(ATOMIC_FENCE_SCOPE_CAPABILITIES, .number = EVERY_SCOPE),

    RULE(SINGLE_FP_CONFIG, .compute = fp_config),
    RULE(DOUBLE_FP_CONFIG, .compute = fp_config),
    RULE(HALF_FP_CONFIG, .compute = half_config),
    RULE(BFLOAT16, .compute = bfloat16),
    RULE(NATIVE_VECTOR_WIDTH_CHAR, .compute = vector_width, .number = 1),
    RULE(NATIVE_VECTOR_WIDTH_SHORT, .compute = vector_width, .number = 2),
    RULE(NATIVE_VECTOR_WIDTH_INT, .compute = vector_width, .number = 4),
    RULE(NATIVE_VECTOR_WIDTH_LONG, .compute = vector_width, .number = 8),
    RULE(NATIVE_VECTOR_WIDTH_FLOAT, .compute = vector_width, .number = 4),
    RULE(NATIVE_VECTOR_WIDTH_DOUBLE, .compute = vector_width, .number = 8),
    RULE(NATIVE_VECTOR_WIDTH_HALF, .compute = half_width, .number = 2),

    RULE(GLOBAL_MEM_SIZE, .compute = memory_size),
    RULE(MAX_MEM_ALLOC_SIZE, .compute = memory_size),
    RULE(GLOBAL_MEM_FREE, .compute = memory_free),
    RULE(MEMORY_CLOCK_RATE, .compute = memory_clock_rate),
    RULE(ERROR_CORRECTION_SUPPORT, .compute = has_ecc),
    RULE(GLOBAL_MEM_CACHE_TYPE, .number = OL_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE),
    RULE(GLOBAL_MEM_CACHE_SIZE, .compute = cache_size),
    RULE(GLOBAL_MEM_CACHELINE_SIZE, .compute = cache_size, .number = true),
    RULE(LOCAL_MEM_TYPE, .number = OL_DEVICE_LOCAL_MEM_TYPE_GLOBAL),
    RULE(WORK_GROUP_LOCAL_MEM_SIZE, .number = HOST_LOCAL_MEMORY),
    RULE(MEM_BASE_ADDR_ALIGN, .number = 8 * CACHE_LINE),
    RULE(HOST_UNIFIED_MEMORY, .number = true),
    RULE(USM_HOST_SUPPORT, .number = EVERY_ACCESS),
    RULE(USM_DEVICE_SUPPORT, .number = EVERY_ACCESS),
    RULE(USM_SINGLE_SHARED_SUPPORT, .number = EVERY_ACCESS),
    RULE(USM_CROSS_SHARED_SUPPORT, .number = EVERY_ACCESS),
    RULE(USM_SYSTEM_SHARED_SUPPORT, .number = EVERY_ACCESS),

    RULE(SUPPORTED_PARTITIONS, .compute = partitions),
    RULE(PARTITION_MAX_SUB_DEVICES, .compute = cpu_count),
    RULE(PARTITION_AFFINITY_DOMAIN, .compute = domains),

    RULE(UUID, .refusal = "a CPU has no serial number"),
    RULE(PCI_ADDRESS, .refusal = "a CPU is not on the PCI bus"),
    RULE(MEMORY_BUS_WIDTH, .refusal = "only the firmware's tables have this, and only for root"),
    RULE(MAX_MEMORY_BANDWIDTH,
         .refusal = "only the firmware's tables have this, and only for root"),
    RULE(MAX_REGISTERS_PER_WORK_GROUP, .refusal = "a group on a CPU is not limited by registers"),
    RULE(MAX_CONSTANT_BUFFER_SIZE, .refusal = "a CPU has no constant memory"),
    RULE(PRINTF_BUFFER_SIZE, .refusal = "a host kernel prints straight to stdout"),
};

ol_result_t host_query(struct plugin_device *device, ol_device_info_t name, struct answer *answer) {
  for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
    if (rule->name != name)
      continue;
    if (rule->compute)
      return rule->compute((struct question){device, rule->number, answer});
    if (rule->refusal)
      return fail(OL_ERRC_UNSUPPORTED, "%s", rule->refusal);
    return rule->bytes ? answer_bytes(answer, rule->bytes, rule->size)
                       : answer_number(answer, rule->number);
  }
  return fail(OL_ERRC_UNIMPLEMENTED, "the host has no answer to query %#x", name);
}
