// The CPU features that a host image can need, and which of them this machine has.
#include "base/macros.h"
#include "formats/host_image.h"

#include <cpuid.h>
#include <pthread.h>
#include <string.h>

enum cpuid_register { EAX, EBX, ECX, EDX };
#define EXTENDED_LEAF 0x80000001U

// The registers that the system must save for a feature, as bits of XCR0.
enum { YMM = 0x6, ZMM = 0xe6, APX = 1 << 19 };

static const struct feature {
  const char *name;
  uint32_t leaf, subleaf;
  enum cpuid_register where;
  unsigned bit;
  uint32_t state;
} features[] = {
    {"sse3", 1, 0, ECX, 0, 0},
    {"pclmul", 1, 0, ECX, 1, 0},
    {"ssse3", 1, 0, ECX, 9, 0},
    {"fma", 1, 0, ECX, 12, YMM},
    {"cx16", 1, 0, ECX, 13, 0},
    {"sse4.1", 1, 0, ECX, 19, 0},
    {"sse4.2", 1, 0, ECX, 20, 0},
    {"crc32", 1, 0, ECX, 20, 0},
    {"movbe", 1, 0, ECX, 22, 0},
    {"popcnt", 1, 0, ECX, 23, 0},
    {"aes", 1, 0, ECX, 25, 0},
    {"avx", 1, 0, ECX, 28, YMM},
    {"f16c", 1, 0, ECX, 29, YMM},
    {"bmi", 7, 0, EBX, 3, 0},
    {"avx2", 7, 0, EBX, 5, YMM},
    {"bmi2", 7, 0, EBX, 8, 0},
    {"avx512f", 7, 0, EBX, 16, ZMM},
    {"avx512dq", 7, 0, EBX, 17, ZMM},
    {"adx", 7, 0, EBX, 19, 0},
    {"avx512ifma", 7, 0, EBX, 21, ZMM},
    {"avx512cd", 7, 0, EBX, 28, ZMM},
    {"sha", 7, 0, EBX, 29, 0},
    {"avx512bw", 7, 0, EBX, 30, ZMM},
    {"avx512vl", 7, 0, EBX, 31, ZMM},
    {"avx512vbmi", 7, 0, ECX, 1, ZMM},
    {"avx512vbmi2", 7, 0, ECX, 6, ZMM},
    {"gfni", 7, 0, ECX, 8, 0},
    {"vaes", 7, 0, ECX, 9, YMM},
    {"vpclmulqdq", 7, 0, ECX, 10, YMM},
    {"avx512vnni", 7, 0, ECX, 11, ZMM},
    {"avx512bitalg", 7, 0, ECX, 12, ZMM},
    {"avx512vpopcntdq", 7, 0, ECX, 14, ZMM},
    {"avx512vp2intersect", 7, 0, EDX, 8, ZMM},
    {"avx512fp16", 7, 0, EDX, 23, ZMM},
    {"avxvnni", 7, 1, EAX, 4, YMM},
    {"avx512bf16", 7, 1, EAX, 5, ZMM},
    {"avxifma", 7, 1, EAX, 23, YMM},
    {"avxvnniint8", 7, 1, EDX, 4, YMM},
    {"avxneconvert", 7, 1, EDX, 5, YMM},
    {"avxvnniint16", 7, 1, EDX, 10, YMM},
    {"egpr", 7, 1, EDX, 21, APX},
    {"ndd", 7, 1, EDX, 21, APX},
    {"avx10.2", 0x24, 0, EBX, 1, ZMM}, // set in versions 2 and 3
    {"sahf", EXTENDED_LEAF, 0, ECX, 0, 0},
    {"lzcnt", EXTENDED_LEAF, 0, ECX, 5, 0},
    {"sse4a", EXTENDED_LEAF, 0, ECX, 6, 0},
    {"xop", EXTENDED_LEAF, 0, ECX, 11, YMM},
    {"fma4", EXTENDED_LEAF, 0, ECX, 16, YMM},
    {"tbm", EXTENDED_LEAF, 0, ECX, 21, 0},
};

static bool is_present[COUNT_OF(features)];

static uint32_t saved_state(void) {
  uint32_t words[4] = {0}, low = 0, high;
  __get_cpuid(1, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
  if (words[ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

static void detect(void) {
  uint32_t state = saved_state(), words[4] = {0};
  for (size_t i = 0; i < COUNT_OF(features); i++) {
    const struct feature *feature = &features[i];
    // CPUID is slow under a hypervisor, so each leaf is read once.
    bool is_read =
        i && feature->leaf == feature[-1].leaf && feature->subleaf == feature[-1].subleaf;
    if (!is_read && !__get_cpuid_count(feature->leaf, feature->subleaf, &words[EAX], &words[EBX],
                                       &words[ECX], &words[EDX]))
      memset(words, 0, sizeof words);
    is_present[i] = (words[feature->where] >> feature->bit & 1) && !(feature->state & ~state);
  }
}

static const struct feature *find(const char *name, size_t length) {
  for (size_t i = 0; i < COUNT_OF(features); i++)
    if (strlen(features[i].name) == length && memcmp(features[i].name, name, length) == 0)
      return &features[i];
  return NULL;
}

bool host_feature_is_known(const char *name, size_t length) { return find(name, length); }

bool host_feature_is_present(const char *name, size_t length) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect);
  const struct feature *feature = find(name, length);
  return feature && is_present[feature - features];
}
