#include "sync.h"

#include "base/arithmetic.h"
#include "fence.h"
#include "stream.h"

enum {
  // One for each bit of `taken_words`, and so for that many threads that sync at once.
  SYNC_WORDS = 64,
  // A fault stops the stream before it writes the word, and only the driver can tell of that. It is
  // not asked for this long, which covers small kernels and copies.
  UNASKED_NS = 30000,
  // Hardly any command is over this soon after it was submitted. Once it is over, an event is the
  // quicker:
  // 1.8 us against 3.8 us.
  STILL_BUSY_NS = 2000,
};

struct sync_word {
  alignas(CACHE_LINE) _Atomic uint32_t is_written;
};

// Where the host cannot touch managed memory beside kernels, the driver must learn of each sync.
void cuda_sync_words_open(struct plugin_device *root) {
  void *words;
  if (cuda.StreamWriteValue32 && root->takes_hints &&
      !cuda.MemHostAlloc(&words, SYNC_WORDS * sizeof(struct sync_word), CU_MEMHOSTALLOC_DEVICEMAP))
    root->sync_words = words;
}

void cuda_sync_words_close(struct plugin_device *root) {
  if (root->sync_words)
    cuda.MemFreeHost(root->sync_words);
  root->sync_words = NULL;
}

// NULL if this sync is to use an event. It must if the application or the driver's printf relies on
// the driver knowing that the work is over.
static struct sync_word *take_word(struct plugin_stream *stream) {
  struct plugin_device *root = stream->root;
  if (!root->sync_words || stream->is_exposed || stream->device != root ||
      root->printer.driver_users || now_ns() - stream->submitted_at > STILL_BUSY_NS)
    return NULL;
  for (uint64_t taken = root->taken_words; ~taken;) {
    int index = __builtin_ctzll(~taken);
    if (atomic_compare_exchange_weak(&root->taken_words, &taken, taken | (uint64_t)1 << index))
      return &root->sync_words[index];
  }
  return NULL;
}

static CUresult await_word(struct plugin_stream *stream, const struct sync_word *word) {
  for (struct cuda_wait wait = {0}; !word->is_written; cuda_pause(stream->root, &wait)) {
    CUresult status =
        wait.elapsed < UNASKED_NS ? CUDA_ERROR_NOT_READY : cuda.StreamQuery(stream->handle);
    // An error promises that the work is over, even if only the query has failed.
    if (status && status != CUDA_ERROR_NOT_READY) {
      cuda.StreamSynchronize(stream->handle);
      return status;
    }
  }
  return CUDA_SUCCESS;
}

// Returns false, without having waited, if there is no word or the driver will not write it.
static bool sync_by_word(struct plugin_stream *stream, CUresult *out_status) {
  struct plugin_device *root = stream->root;
  struct sync_word *word = take_word(stream);
  if (!word)
    return false;
  IN_CONTEXT(root->context);
  word->is_written = false;
  bool is_coming = !cuda.StreamWriteValue32(stream->handle, (CUdeviceptr)word, true,
                                            CU_STREAM_WRITE_VALUE_DEFAULT);
  if (is_coming)
    *out_status = await_word(stream, word);
  root->taken_words &= ~((uint64_t)1 << (word - root->sync_words));
  return is_coming;
}

// Polling the stream itself would also wait for what other threads submit meanwhile, so that is the
// last resort.
ol_result_t cuda_stream_sync(struct plugin_stream *stream) {
  struct plugin_device *root = stream->root;
  uint64_t steps = stream->steps;
  CUresult status;
  if (!sync_by_word(stream, &status)) {
    struct plugin_fence *fence;
    if (!cuda_fence_record(stream, false, &fence)) {
      ol_result_t result = cuda_fence_sync(fence);
      cuda_fence_release(fence);
      return result;
    }
    IN_CONTEXT(root->context);
    status = cuda.StreamSynchronize(stream->handle);
  }
  atomic_raise(&stream->finished_steps, steps);
  if (printer_may_have_output(&root->printer)) {
    printer_flush(&root->printer);
    atomic_raise(&stream->written_steps, steps);
  }
  return cuda_work_ended(root, status, "cuStreamSynchronize");
}
