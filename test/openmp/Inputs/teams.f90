! Teams get their numbers, limits and shares, and one thread of each runs its serial code.
program teams
  use omp_lib
  implicit none
  integer, parameter :: n = 37
  integer :: runs(n), owner(n), limits(n), grid(n, n), sizes(n), i, j, k, total, step
  real(8) :: x(n)

  runs = 0
  total = 0
  !$omp target teams distribute num_teams(3) reduction(+: total) map(runs, owner)
  do i = 1, n
    !$omp atomic
    runs(i) = runs(i) + 1
    total = total + i
    owner(i) = omp_get_team_num() + 10 * omp_get_num_teams()
  end do
  if (any(runs /= 1) .or. total /= n * (n + 1) / 2) error stop 'distribute'
  if (minval(owner) /= 30 .or. maxval(owner) /= 32) error stop 'owners'

  !$omp target teams distribute parallel do num_teams(5) thread_limit(2) reduction(+: total) &
  !$omp map(runs, limits, sizes)
  do i = 1, n
    runs(i) = runs(i) + 1
    total = total - i
    limits(i) = omp_get_thread_limit()
    sizes(i) = omp_get_num_threads()
  end do
  if (any(runs /= 2) .or. total /= 0) error stop 'combined loop'
  if (any(limits /= 2) .or. any(sizes > 2)) error stop 'thread_limit'

  ! The region's threads use a variable of the team's.
  !$omp target teams distribute num_teams(2) private(step) map(runs, grid, sizes)
  do i = 1, n
    !$omp atomic
    runs(i) = runs(i) + 1
    step = runs(i) * i
    !$omp parallel do num_threads(2)
    do j = 1, n
      grid(j, i) = step + j
      if (j == n) sizes(i) = omp_get_num_threads()
    end do
  end do
  if (any(runs /= 3) .or. any(grid(n, :) /= [(3 * i + n, i = 1, n)])) error stop 'nested loop'
  if (all(sizes /= 2)) error stop 'threads of the nested loop'

  ! Each thread has its own of what the inner construct makes private.
  total = 0
  !$omp target teams distribute num_teams(2) private(step) reduction(+: total) map(runs)
  do i = 1, 3
    step = i
    !$omp parallel do private(owner) reduction(+: step)
    do j = 1, n
      do k = 1, n
        owner(k) = j + k
      end do
      step = step + owner(j)
    end do
    runs(i) = step
    total = total + step
  end do
  if (runs(3) /= 3 + n * (n + 1) .or. total /= 6 + 3 * n * (n + 1)) error stop 'nested reduction'

  total = 0
  !$omp target parallel num_threads(3) map(total)
  !$omp atomic
  total = total + omp_get_thread_num() + 1
  !$omp end target parallel
  if (total /= 6) error stop 'parallel'

  !$omp target teams distribute parallel do map(from: x)
  do i = 1, n
    x(i) = exp(real(i, 8)) * sin(real(i, 8))
  end do
  if (any(abs(x / [(exp(real(i, 8)) * sin(real(i, 8)), i = 1, n)] - 1) > 1d-14)) error stop 'math'
end program
