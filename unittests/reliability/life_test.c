// The life of a process: starting, stopping, exiting, signals and fork.
#include "support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct devices devices;

static void start(void) {
  OK(olInit());
  OK(list_devices(&devices));
}

static size_t count_entries(const char *folder) {
  DIR *listing = opendir(folder);
  MUST(listing);
  size_t count = 0;
  for (struct dirent *entry; (entry = readdir(listing));)
    count += entry->d_name[0] != '.';
  closedir(listing);
  return count;
}

static void set_flag(void *flag) { *(atomic_bool *)flag = true; }

// Leaves a queue with a kernel and a host function on it, which sets `*flag`.
static ol_queue_handle_t start_work(ol_device_handle_t device, atomic_bool *flag) {
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  uint32_t *values;
  OK(load_kernel(device, "multiply_add", &program, &kernel));
  OK(olCreateQueue(device, &queue));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1024, (void **)&values));
  OK(multiply_add(queue, device, kernel, values, 256, 0, 1));
  OK(olLaunchHostFunction(queue, set_flag, flag));
  return queue;
}

static void starting_opens_no_driver_and_makes_no_thread(void) {
  size_t threads = count_entries("/proc/self/task");
  OK(olInit());
  MUST(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
  MUST(!dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD));
  MUST(count_entries("/proc/self/task") == threads);
  OK(olShutDown());
}

static void using_the_host_alone_opens_no_driver(void) {
  ol_device_handle_t host;
  atomic_bool flag = false;
  char bytes[8];
  OK(olInit());
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  OK(olSyncQueue(start_work(host, &flag)));
  OK(olMemFill(NULL, bytes, 1, "x", sizeof bytes));
  MUST(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
  MUST(!dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD));
  OK(olShutDown());
}

// The driver's types are spelled out, since this file is built without its header too.
#define DRIVER(name, release, ...) ((int (*)(__VA_ARGS__))find_in_driver(driver, #name, release))

static void *find_in_driver(void *driver, const char *name, int release) {
  int (*find)(const char *, void **, int, uint64_t) = dlsym(driver, "cuGetProcAddress");
  void *function = NULL;
  MUST(find && !find(name, &function, release, 0));
  return function;
}

static void a_fill_asks_a_driver_that_the_application_opened(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
  if (!driver || DRIVER(cuInit, 2000, unsigned)(0))
    skip_test("there is no CUDA driver");
  char *memory, found[4];
  MUST(!DRIVER(cuDevicePrimaryCtxRetain, 7000, void **, int)(&context, 0));
  MUST(!DRIVER(cuCtxSetCurrent, 4000, void *)(context));
  MUST(!DRIVER(cuMemAlloc, 3020, char **, size_t)(&memory, sizeof found));
  OK(olInit());
  OK(olMemFill(NULL, memory, sizeof found, "abc", sizeof found));
  OK(list_devices(&devices));
  OK(olMemcpy(NULL, found, devices.host, memory, devices.all[0], sizeof found));
  MUST(strcmp(found, "abc") == 0);
  OK(olShutDown());
}

static pthread_t stopper;
static atomic_bool has_stopped;

static void *stop(void *unused) {
  OK(olShutDown());
  has_stopped = true;
  return unused;
}

static bool outstay_a_shutdown(ol_device_handle_t device, void *unused) {
  (void)unused;
  MUST(!pthread_create(&stopper, NULL, stop, NULL));
  while (!olRetainDevice(device)) // until new calls are refused
    sched_yield();
  usleep(200000); // far longer than the rest of the shutdown would take
  MUST(!has_stopped);
  return false;
}

static void the_last_shutdown_waits_for_a_call_that_has_begun(void) {
  OK(olInit());
  OK(olIterateDevices(outstay_a_shutdown, NULL));
  pthread_join(stopper, NULL);
}

static void the_last_shutdown_finishes_work_and_ends_every_handle(void) {
  start();
  OK(olInit());
  atomic_bool flags[16] = {0};
  ol_queue_handle_t queue = NULL;
  for (size_t i = 0; i < devices.count; i++)
    queue = start_work(devices.all[i], &flags[i]);
  OK(olShutDown());
  OK(olQueryQueue(queue, NULL));
  ol_result_t kept = olMemFree(NULL);
  OK(olShutDown());
  for (size_t i = 0; i < devices.count; i++)
    MUST(flags[i]);
  MUST(strstr(kept->Details, "Address"));
  FAILS(UNINITIALIZED, olSyncQueue(queue));
  OK(olInit());
  FAILS(INVALID_QUEUE, olSyncQueue(queue));
  FAILS(INVALID_DEVICE, olCreateQueue(devices.host, &queue));
  OK(olShutDown());
}

enum inquiry { NONE, BY_SYNC, BY_EVENT, BY_QUERY, BY_FOLLOWER, BY_NOTHING_BUT_A_FOLLOWER };

static ol_result_t trap_and_shut_down(enum inquiry inquiry, bool destroys_queue) {
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue, follower;
  ol_event_handle_t event;
  ol_result_t failure = NULL;
  start();
  OK(load_kernel(devices.host, "trap_if", &program, &kernel));
  OK(olCreateQueue(devices.host, &queue));
  OK(olCreateQueue(devices.all[0], &follower));
  OK(olLaunchKernel(queue, devices.host, kernel, &(uint32_t){1}, 4,
                    &(ol_kernel_launch_size_args_t){1, {1, 1, 1}, {1, 1, 1}, 0}));
  OK(olCreateEvent(queue, &event));
  while (inquiry == BY_QUERY && !failure)
    OK(olGetQueueInfo(queue, OL_QUEUE_INFO_ERROR, sizeof(void *), (void *)&failure));
  if (inquiry >= BY_FOLLOWER)
    OK(olWaitEvents(follower, &event, 1));
  if (inquiry == BY_SYNC || inquiry == BY_FOLLOWER)
    FAILS(BACKEND_FAILURE, olSyncQueue(inquiry == BY_SYNC ? queue : follower));
  if (inquiry == BY_EVENT)
    FAILS(BACKEND_FAILURE, olSyncEvent(event));
  if (destroys_queue)
    OK(olDestroyQueue(queue));
  return olShutDown();
}

static void the_last_shutdown_reports_a_failure_that_nothing_asked_for(void) {
  for (int i = 0; i <= 2 * BY_NOTHING_BUT_A_FOLLOWER + 1; i++) {
    enum inquiry inquiry = i / 2;
    ol_result_t result = trap_and_shut_down(inquiry, i % 2);
    if (inquiry == NONE || inquiry == BY_NOTHING_BUT_A_FOLLOWER)
      MUST(result && result->Code == OL_ERRC_BACKEND_FAILURE && strstr(result->Details, "trap_if"));
    else
      OK(result);
    FAILS(UNINITIALIZED, olShutDown());
  }
}

static void an_exit_with_work_pending_is_clean(void) {
  static atomic_bool flag;
  static sem_t never;
  sem_init(&never, 0, 0);
  start();
  for (size_t i = 0; i < devices.count; i++) {
    start_work(devices.all[i], &flag);
    OK(olLaunchHostFunction(start_work(devices.all[i], &flag), take, &never));
  }
}

static void two_libraries_can_start_it_in_constructors_and_stop_it_in_destructors(void) {
  char self[PATH_MAX];
  MUST(realpath("/proc/self/exe", self) && chdir(dirname(self)) == 0);
  void *first = dlopen(FIRST_LIBRARY, RTLD_NOW), *second = dlopen(SECOND_LIBRARY, RTLD_NOW);
  MUST(first && second && dlclose(first) == 0);
  OK(list_devices(&devices));
  MUST(dlclose(second) == 0);
  FAILS(UNINITIALIZED, list_devices(&devices));
  MUST(dlopen(FIRST_LIBRARY, RTLD_NOW)); // and this one stops it at exit
}

static void a_thousand_cycles_leave_no_thread_or_file_behind(void) {
  size_t threads = 0, files = 0;
  for (int cycle = 0; cycle < 1000; cycle++) {
    atomic_bool flag = false;
    start();
    start_work(devices.all[cycle % 100 ? devices.count - 1 : 0], &flag);
    OK(olShutDown());
    MUST(flag);
    // The first cycle may load drivers, which keep threads and files of their own.
    threads = cycle ? threads : count_entries("/proc/self/task");
    files = cycle ? files : count_entries("/proc/self/fd");
  }
  // A joined thread may be listed for a moment longer.
  while (count_entries("/proc/self/task") > threads)
    sched_yield();
  MUST(count_entries("/proc/self/fd") <= files);
}

static void *start_use_and_stop(void *unused) {
  for (int round = 0; round < 40; round++) {
    struct devices own;
    atomic_bool flag = false;
    OK(olInit());
    OK(list_devices(&own));
    OK(olSyncQueue(start_work(own.host, &flag)));
    OK(olShutDown());
    MUST(flag);
  }
  return unused;
}

// With no olInit of its own, so the runtime can stop under any call.
static void *use_regardless(void *is_over) {
  while (!*(atomic_bool *)is_over) {
    struct devices own;
    ol_queue_handle_t queue;
    static atomic_bool flag;
    ol_result_t result = list_devices(&own);
    result = result ? result : olCreateQueue(own.host, &queue);
    result = result ? result : olLaunchHostFunction(queue, set_flag, &flag);
    result = result ? result : olSyncQueue(queue);
    result = result ? result : olDestroyQueue(queue);
    MUST(!result || result->Code == OL_ERRC_UNINITIALIZED ||
         result->Code == OL_ERRC_INVALID_DEVICE || result->Code == OL_ERRC_INVALID_QUEUE);
    sched_yield();
  }
  return NULL;
}

static void threads_can_race_to_start_and_stop_it(void) {
  pthread_t threads[4];
  atomic_bool is_over = false;
  for (size_t i = 0; i < 4; i++)
    MUST(!pthread_create(&threads[i], NULL, i < 3 ? start_use_and_stop : use_regardless, &is_over));
  for (size_t i = 0; i < 4; i++) {
    is_over = i == 3;
    pthread_join(threads[i], NULL);
  }
  FAILS(UNINITIALIZED, olShutDown());
}

static pthread_t main_thread;
static sem_t handled;
static atomic_bool was_handled_elsewhere;

static void on_signal(int number) {
  (void)number;
  was_handled_elsewhere |= !pthread_equal(pthread_self(), main_thread);
  sem_post(&handled);
}

static void signal_the_process(void *flag) {
  for (int i = 0; i < 20; i++) {
    usleep(200); // long enough for the waiter to have gone to sleep, most times
    kill(getpid(), SIGUSR1);
    take(&handled);
  }
  set_flag(flag);
}

static void signals_reach_the_application_and_do_not_end_a_wait(void) {
#ifdef __SANITIZE_THREAD__
  skip_test("ThreadSanitizer holds signals back while a thread waits on a futex");
#endif
  main_thread = pthread_self();
  sem_init(&handled, 0, 0);
  struct sigaction before[NSIG] = {0}, after;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
  for (int number = 1; number < SIGRTMIN; number++)
    sigaction(number, NULL, &before[number]);
  start();
  atomic_bool flag = false, unused;
  ol_queue_handle_t queue = start_work(devices.host, &unused);
  OK(olLaunchHostFunction(queue, signal_the_process, &flag));
  OK(olSyncQueue(queue));
  // A driver's own threads are not ours to mask.
  MUST(flag && (devices.count > 1 || !was_handled_elsewhere));
  for (int number = 1; number < SIGRTMIN; number++)
    MUST(sigaction(number, NULL, &after) || after.sa_handler == before[number].sa_handler);
  OK(olShutDown());
}

static void in_a_child(void (*body)(void)) {
  pid_t child = fork();
  if (!child) {
    body();
    _exit(0);
  }
  int status = 1;
  MUST(waitpid(child, &status, 0) == child && status == 0);
}

static void be_refused(void) {
  ol_queue_handle_t queue;
  FAILS(UNINITIALIZED, olCreateQueue(devices.host, &queue));
  FAILS(UNINITIALIZED, olShutDown());
  ol_result_t refusal = olInit();
  MUST(refusal && strstr(refusal->Details, "forked"));
}

static void run_work(void) {
  atomic_bool flag = false;
  start();
  OK(olSyncQueue(start_work(devices.host, &flag)));
  OK(olShutDown());
}

static void a_forked_child_gets_an_error_or_a_runtime_of_its_own(void) {
  atomic_bool flag = false;
  in_a_child(run_work);
  start();
  ol_queue_handle_t queue = start_work(devices.host, &flag);
  in_a_child(be_refused);
  OK(olSyncQueue(queue));
  OK(olShutDown());
  if (devices.count == 1) // GPU drivers do not survive a fork even when stopped
    in_a_child(run_work);
}

static double cpu_seconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

// Each of our threads is asleep with no timeout, so that it is not even woken now and then.
static bool is_asleep(void) {
  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  double start_time = cpu_seconds();
  usleep(50000);
  getrusage(RUSAGE_SELF, &after);
  return after.ru_nvcsw - before.ru_nvcsw <= 3 && cpu_seconds() - start_time < 0.002;
}

static void an_idle_or_blocked_runtime_uses_no_cpu(void) {
  atomic_bool flag = false;
  sem_t gate;
  sem_init(&gate, 0, 0);
  start();
  if (devices.count > 1)
    skip_test("a GPU's driver has threads of its own");
  ol_queue_handle_t blocked = start_work(devices.host, &flag),
                    behind = start_work(devices.host, &flag);
  ol_event_handle_t event;
  OK(olLaunchHostFunction(blocked, take, &gate));
  OK(olCreateEvent(blocked, &event));
  OK(olWaitEvents(behind, &event, 1));
  for (int tries = 0; !is_asleep(); tries++)
    MUST(tries < 200);
  post(&gate);
  OK(olShutDown());
}

static void count_completion(ol_event_handle_t event, ol_event_status_t status, void *done) {
  (void)event, (void)status;
  post(done);
}

static ol_queue_handle_t start_on_the_host(void) {
  ol_queue_handle_t queue;
  atomic_bool flag;
  OK(olInit());
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &devices.host, NULL));
  OK(olSyncQueue(queue = start_work(devices.host, &flag)));
  return queue;
}

static void a_burst_of_quick_callbacks_needs_few_threads(void) {
  enum { CALLBACKS = 5000 };
  sem_t gate, done;
  char byte;
  sem_init(&gate, 0, 0);
  sem_init(&done, 0, 0);
  ol_queue_handle_t queue = start_on_the_host();
  size_t before = count_entries("/proc/self/task");
  OK(olLaunchHostFunction(queue, take, &gate));
  for (int i = 0; i < CALLBACKS; i++) {
    ol_event_handle_t event;
    OK(olMemFill(queue, &byte, 1, "x", 1));
    OK(olCreateEvent(queue, &event));
    OK(olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, count_completion, &done));
  }
  post(&gate);
  for (int i = 0; i < CALLBACKS; i++)
    take(&done);
  MUST(count_entries("/proc/self/task") < before + 48);
  OK(olShutDown());
}

static void meet(void *barrier) { pthread_barrier_wait(barrier); }

static void threads_come_for_host_functions_that_block_and_go_when_idle(void) {
  enum { QUEUES = 100 };
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, QUEUES + 1);
  ol_queue_handle_t queue = start_on_the_host();
  size_t before = count_entries("/proc/self/task");
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < QUEUES; i++) {
      OK(olCreateQueue(devices.host, &queue));
      OK(olLaunchHostFunction(queue, meet, &barrier));
    }
    meet(&barrier);
    // A trickle of work must not keep them all.
    for (atomic_bool flag; !round && count_entries("/proc/self/task") > before + 4; usleep(2000)) {
      OK(olLaunchHostFunction(queue, set_flag, &flag));
      OK(olSyncQueue(queue));
    }
  }
  OK(olShutDown());
}

static void it_works_in_four_gigabytes_of_address_space(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip_test("sanitizers reserve terabytes");
#endif
  MUST(!setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)4 << 30, (rlim_t)4 << 30}));
  run_work();
  start();
  // Memory runs out only once the cache has been given back, and a free makes room again.
  enum { BLOCK = 32 << 20 };
  void *blocks[128], *large;
  size_t count = 0;
  ol_result_t result;
  while (!(result = olMemAlloc(devices.host, OL_ALLOC_TYPE_DEVICE, BLOCK, &blocks[count])))
    count++;
  MUST(result->Code == OL_ERRC_OUT_OF_RESOURCES && count >= 4);
  FAILS(OUT_OF_RESOURCES, olMemAlloc(devices.host, OL_ALLOC_TYPE_HOST, (size_t)3 * BLOCK, &large));
  for (size_t i = 0; i < 4; i++)
    OK(olMemFree(blocks[i]));
  OK(olMemAlloc(devices.host, OL_ALLOC_TYPE_HOST, (size_t)3 * BLOCK, &large));
  OK(olShutDown());
}

int main(int argc, char **argv) {
  static const struct named_test tests[] = {
      NAMED(starting_opens_no_driver_and_makes_no_thread),
      NAMED(using_the_host_alone_opens_no_driver),
      NAMED(a_fill_asks_a_driver_that_the_application_opened),
      NAMED(the_last_shutdown_waits_for_a_call_that_has_begun),
      NAMED(the_last_shutdown_finishes_work_and_ends_every_handle),
      NAMED(the_last_shutdown_reports_a_failure_that_nothing_asked_for),
      NAMED(an_exit_with_work_pending_is_clean),
      NAMED(two_libraries_can_start_it_in_constructors_and_stop_it_in_destructors),
      NAMED(a_thousand_cycles_leave_no_thread_or_file_behind),
      NAMED(threads_can_race_to_start_and_stop_it),
      NAMED(signals_reach_the_application_and_do_not_end_a_wait),
      NAMED(a_forked_child_gets_an_error_or_a_runtime_of_its_own),
      NAMED(an_idle_or_blocked_runtime_uses_no_cpu),
      NAMED(a_burst_of_quick_callbacks_needs_few_threads),
      NAMED(threads_come_for_host_functions_that_block_and_go_when_idle),
      NAMED(it_works_in_four_gigabytes_of_address_space),
  };
  return run_each_in_a_process(tests, sizeof tests / sizeof *tests, argc > 1 ? argv[1] : NULL);
}
