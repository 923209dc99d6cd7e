// ROCr, AMD's HSA runtime, opened at run time.
#pragma once

#include "plugin.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

// Every one of them is in ROCr 5.2. Each stands for the function with hsa_ in front.
#define ROCR_FUNCTIONS(X)                                                                          \
  X(init)                                                                                          \
  X(shut_down)                                                                                     \
  X(status_string)                                                                                 \
  X(system_get_info)                                                                               \
  X(iterate_agents)                                                                                \
  X(agent_get_info)                                                                                \
  X(agent_iterate_isas)                                                                            \
  X(isa_get_info_alt)                                                                              \
  X(signal_create)                                                                                 \
  X(signal_destroy)                                                                                \
  X(signal_load_scacquire)                                                                         \
  X(signal_silent_store_relaxed)                                                                   \
  X(signal_store_screlease)                                                                        \
  X(queue_create)                                                                                  \
  X(queue_destroy)                                                                                 \
  X(queue_inactivate)                                                                              \
  X(queue_add_write_index_relaxed)                                                                 \
  X(queue_load_read_index_scacquire)                                                               \
  X(code_object_reader_create_from_memory)                                                         \
  X(code_object_reader_destroy)                                                                    \
  X(executable_create_alt)                                                                         \
  X(executable_destroy)                                                                            \
  X(executable_load_agent_code_object)                                                             \
  X(executable_freeze)                                                                             \
  X(executable_get_symbol_by_name)                                                                 \
  X(executable_symbol_get_info)                                                                    \
  X(amd_agent_iterate_memory_pools)                                                                \
  X(amd_agent_memory_pool_get_info)                                                                \
  X(amd_agents_allow_access)                                                                       \
  X(amd_memory_pool_get_info)                                                                      \
  X(amd_memory_pool_allocate)                                                                      \
  X(amd_memory_pool_free)                                                                          \
  X(amd_memory_async_copy)                                                                         \
  X(amd_memory_lock)                                                                               \
  X(amd_memory_unlock)                                                                             \
  X(amd_pointer_info)                                                                              \
  X(amd_profiling_set_profiler_enabled)                                                            \
  X(amd_profiling_async_copy_enable)                                                               \
  X(amd_profiling_get_dispatch_time)                                                               \
  X(amd_profiling_get_async_copy_time)                                                             \
  X(amd_queue_cu_set_mask)                                                                         \
  X(amd_queue_set_priority)                                                                        \
  X(amd_register_system_event_handler)                                                             \
  X(amd_signal_async_handler)                                                                      \
  X(amd_svm_attributes_set)                                                                        \
  X(amd_svm_prefetch_async)

extern struct rocr {
#define ROCR_MEMBER(name) __typeof__(hsa_##name) *(name);
  ROCR_FUNCTIONS(ROCR_MEMBER)
#undef ROCR_MEMBER
} rocr;

// Newer than the oldest headers that this builds with. An older ROCr refuses the queries.
enum {
  ROCR_AGENT_INFO_MEMORY_AVAIL = 0xA015,
  ROCR_AGENT_INFO_TIMESTAMP_FREQUENCY = 0xA016,
  ROCR_AGENT_INFO_NUM_XCC = 0xA111,
  ROCR_AGENT_INFO_MEMORY_PROPERTIES = 0xA114,
  ROCR_MEMORY_PROPERTY_IS_APU = 1, // the number of a bit
  ROCR_POOL_FLAG_EXTENDED_SCOPE = 8,
  ROCR_HW_EXCEPTION_EVENT = 1,
};

ol_result_t rocr_start(void);
void rocr_stop(void);
// Such as "1.18.0", once it has started. HSA's own version is 1.1 in every release.
const char *rocr_release(void);
// Whether ROCr, and so what was registered with it, outlasts `rocr_stop`.
bool rocr_stays_open(void);
// False, and an error, in an exit handler that may run after ROCr's static destructors. ROCr must
// then not start or stop, nor make or destroy a queue, for which 5.2.3 takes a lock that is freed.
bool rocr_is_intact(void);
ol_result_t rocr_check_intact(void);

const char *rocr_status_text(hsa_status_t status);
// The error for a status that `function`, named without its prefix, returned.
ol_result_t rocr_fail(const char *function, hsa_status_t status) __attribute__((returns_nonnull));

static inline ol_result_t rocr_check(const char *function, hsa_status_t status) {
  return status == HSA_STATUS_SUCCESS ? OL_SUCCESS : rocr_fail(function, status);
}

// Calls a function of ROCr, and gives an ol_result_t.
#define HSA(function, ...) rocr_check(#function, rocr.function(__VA_ARGS__))

// Turns a timestamp of HSA's system clock, from the past, into one of now_ns().
uint64_t rocr_time_ns(uint64_t ticks);
