// Reductions across teams on a GPU, through trees of each depth.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t
// RUN: %{run} amdgpu-sim %t
#include "check.h"

enum { N = 300 };

// Launches follow one another, so each also checks that the last left its counters ready.
static void across_teams(int teams, int threads, int n) {
  double sum = 0.5;
  int most = -1, bins[3] = {0}, last = -1;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads)            \
    reduction(+ : sum, bins) reduction(max : most) lastprivate(last) map(last)
  for (int i = 0; i < n; i++) {
    sum += i;
    bins[i % 3]++;
    most = i > most ? i : most;
    last = i;
  }
  EXPECT(sum == 0.5 + (double)n * (n - 1) / 2 && most == n - 1);
  EXPECT(bins[0] == (n + 2) / 3 && bins[2] == n / 3);
  EXPECT(last == n - 1);
#pragma omp target teams distribute parallel for num_teams(2) schedule(dynamic, 3)                 \
    lastprivate(last) map(last)
  for (int i = 0; i < n; i++)
    last = -i;
  EXPECT(last == 1 - n);
}

static void written_chunks_are_kept(int chunk) {
  int wrong = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64)                     \
    dist_schedule(static, chunk) reduction(+ : wrong)
  for (int i = 0; i < N; i++)
    wrong += omp_get_team_num() != i / chunk % 2;
  EXPECT(!wrong);
}

// With no other clause, clang 23 deals the iterations over all threads of all teams.
static void plain_sum(int teams, int threads, long n) {
  long sum = 7;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads)            \
    reduction(+ : sum)
  for (long i = 0; i < n; i++)
    sum += i;
  EXPECT(sum == 7 + n * (n - 1) / 2);
}

int main(void) {
  require_offramp();
  across_teams(1, 1, 10);
  across_teams(3, 100, 1000);
  across_teams(70, 3, 500);
  across_teams(33, 7, 5);
  across_teams(1100, 1, 1100);
  written_chunks_are_kept(64);
  plain_sum(70, 2, 1000);
  plain_sum(67, 70, 5000);
  plain_sum(5, 64, 3);
}
