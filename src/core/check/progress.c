#include "core/check/progress.h"

#include "core/check/history.h"
#include "core/check/probe.h"
#include "core/check/report.h"

#include <stdlib.h>

struct launch_record {
  struct list link;
  uint64_t position;
  const char *kernel;
};

// Guarded by check_lock, as all is here. That of a queue which ended with launches unfinished stays
// until shutdown.
struct progress_log {
  struct list link;
  struct device *root;
  volatile uint64_t *reached; // a page of probe.h
  struct list launches;       // those that may be unfinished, oldest first
  bool is_reported;
};

static struct list logs = LIST_INITIALIZER(logs);
// The last fault, as the driver gave it and with its kernel.
static ol_result_t plain_error, named_error;

void progress_prepare(struct queue *queue) {
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  bool is_needed = history && !history->log;
  pthread_mutex_unlock(&check_lock);
  if (!is_needed)
    return;
  struct device *root = queue_device(queue)->root;
  struct progress_log *log = malloc(sizeof *log);
  void *page = probe_page_take(root);
  pthread_mutex_lock(&check_lock);
  bool is_taken = log && page && !history->log;
  if (is_taken) {
    *log = (struct progress_log){.root = root, .reached = page};
    *log->reached = 0;
    list_init(&log->launches);
    list_append(&logs, &log->link);
    history->log = log;
  }
  pthread_mutex_unlock(&check_lock);
  if (!is_taken) {
    free(log);
    probe_page_return(page);
  }
}

// Returns the kernel of the first launch that is left, or NULL.
static const char *forget_through(struct progress_log *log, uint64_t position) {
  FOR_LIST (node, &log->launches) {
    struct launch_record *record = (struct launch_record *)node;
    if (record->position > position)
      return record->kernel;
    list_remove(node);
    free(record);
  }
  return NULL;
}

// The kernel that its stream is in, or has stopped in; or NULL.
static const char *current_kernel(struct progress_log *log) {
  return forget_through(log, *log->reached);
}

unsigned progress_follow_launch(struct queue *queue, struct plugin_stream *stream,
                                const struct work *launch) {
  uint64_t position = launch->command.position;
  pthread_mutex_lock(&check_lock);
  struct progress_log *log = *queue_history(queue) ? (*queue_history(queue))->log : NULL;
  struct launch_record *record = log ? malloc(sizeof *record) : NULL;
  if (record) {
    forget_through(log, *log->reached);
    *record = (struct launch_record){.position = position, .kernel = launch->kernel_name};
    list_append(&log->launches, &record->link);
  }
  pthread_mutex_unlock(&check_lock);
  if (!record)
    return 0;
  struct transfer word = {
      {(char *)log->reached, sizeof position, NULL}, .width = sizeof position, .height = 1};
  // A refusal means that the device is lost, which the next sync says.
  log->root->plugin->stream->submit(
      stream, &(struct command){COMMAND_FILL, .position = position, .data = &position,
                                .data_size = sizeof position, .transfer = word});
  return 1;
}

static void destroy(struct progress_log *log) {
  forget_through(log, UINT64_MAX);
  list_remove(&log->link);
  probe_page_return((void *)log->reached);
  free(log);
}

void progress_end(struct progress_log *log) {
  if (log && !current_kernel(log))
    destroy(log);
}

void progress_stop(void) {
  FOR_LIST (node, &logs)
    destroy((struct progress_log *)node);
  plain_error = named_error = OL_SUCCESS;
}

static bool is_lost(struct device *root) {
  uint64_t is_available = true;
  device_query_number(root, OL_DEVICE_INFO_AVAILABLE, &is_available);
  return !is_available;
}

// Names the kernels that were running on a device, each once. Empty if that has been done.
static struct phrase take_kernels(const struct device *root) {
  struct phrase names = {""};
  pthread_mutex_lock(&check_lock);
  FOR_LIST (node, &logs) {
    struct progress_log *log = (struct progress_log *)node;
    const char *kernel = log->root == root && !log->is_reported ? current_kernel(log) : NULL;
    log->is_reported |= kernel != NULL;
    if (kernel && !strstr(names.text, phrase("'%s'", kernel).text))
      names = phrase("%s%s'%s'", names.text, *names.text ? " or " : "", kernel);
  }
  pthread_mutex_unlock(&check_lock);
  return names;
}

static void report_loss(struct device *root, ol_result_t error) {
  struct phrase names = take_kernels(root);
  ol_result_t named = *names.text
                          ? report_error(report(REPORT_FAULT, OL_ERRC_BACKEND_FAILURE, names.text,
                                                "the GPU stopped in kernel %s%s%s", names.text,
                                                error ? ": " : "", error ? error->Details : ""))
                          : OL_SUCCESS;
  pthread_mutex_lock(&check_lock);
  if (named) {
    plain_error = error;
    named_error = named;
  }
  pthread_mutex_unlock(&check_lock);
}

ol_result_t progress_explain(ol_result_t error) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    for (size_t i = 0; !platform_is_host(*platform) && i < (*platform)->device_count; i++) {
      struct device *root = (*platform)->devices[i];
      if (root->is_open && is_lost(root))
        report_loss(root, error);
    }
  }
  pthread_mutex_lock(&check_lock);
  error = error && error == plain_error ? named_error : error;
  pthread_mutex_unlock(&check_lock);
  return error;
}
