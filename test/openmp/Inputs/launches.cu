extern "C" void *llvm_omp_target_alloc_shared(size_t size, int device);

__global__ void number(int *out, char first, double scale, int step) {
#ifdef __AMDGPU__
  int item = __builtin_amdgcn_workgroup_id_x() * 4 + __builtin_amdgcn_workitem_id_x();
  out[item] = first + item * step * (int)scale;
#endif
}

static int launch_within(int *out) {
  number<<<1, 1>>>(out, 5, 0, 0);
  return *out;
}

int main(int argc, char **) {
  int *out = (int *)llvm_omp_target_alloc_shared(12 * sizeof(int), 0);
  unsigned threads = argc > 1 ? 5000 : 4;
  number<<<3, threads>>>(out, 7, 2.0, launch_within(out));
  for (int i = 0; i < 12; i++) {
    if (out[i] != 7 + 10 * i)
      return 1;
  }
}
