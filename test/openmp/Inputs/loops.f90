! Each kind of loop runs each iteration once, on the threads that it asks for.
program loops
  use omp_lib
  implicit none
  integer, parameter :: n = 101
  integer :: runs(n), owner(n), i, total, teams, none
  integer(8) :: wide

  runs = 0
  total = 0
  !$omp target teams distribute parallel do num_teams(2) reduction(+: total) map(runs, owner, teams)
  do i = 1, n
    runs(i) = runs(i) + 1
    total = total + i
    owner(i) = omp_get_team_num()
    if (i == 1) teams = omp_get_num_teams()
  end do
  if (any(runs /= 1) .or. total /= 5151) error stop 'combined loop'
  if (teams /= 2 .or. owner(1) /= 0 .or. any(owner > 1)) error stop 'teams'

  !$omp target teams distribute num_teams(2) reduction(+: total) map(runs)
  do wide = 1, n
    total = total + 1
    runs(wide) = runs(wide) + 1
  end do
  if (any(runs /= 2) .or. total /= 5252) error stop 'distribute'

  !$omp target parallel do num_threads(3) map(runs, owner)
  do i = 1, n
    runs(i) = runs(i) + 1
    owner(i) = omp_get_thread_num()
  end do
  if (any(runs /= 3) .or. owner(1) /= 0 .or. maxval(owner) /= 2) error stop 'parallel do'

  none = 0
  !$omp target parallel do if(parallel: none > 0) map(owner)
  do i = 1, n
    owner(i) = omp_get_num_threads()
  end do
  if (any(owner /= 1)) error stop 'if'

  ! The last thread is slow, and the first needs its results.
  !$omp target map(runs, owner)
  !$omp parallel num_threads(3) private(wide)
  !$omp do
  do i = 1, n
    if (i == n) then
      wide = int(omp_get_wtime() * 1000, 8)
      do while (omp_get_wtime() * 1000 < wide + 50)
      end do
    end if
    runs(i) = i
  end do
  !$omp do
  do i = 1, n
    owner(i) = runs(n + 1 - i)
  end do
  !$omp end parallel
  !$omp end target
  if (owner(1) /= n) error stop 'barrier'

  !$omp target teams distribute parallel do map(runs)
  do i = 1, none
    runs(1) = 0
  end do
  if (runs(1) /= 1) error stop 'empty loop'
end program
