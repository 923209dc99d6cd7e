__attribute__((reqd_work_group_size(16, 2, 3))) kernel void count_items(global unsigned *count) {
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}
