! Sections of arrays of every kind are mapped and updated as they are written. The bounds are random,
! and an assignment to the same section is the reference.
module sections
  implicit none
  integer, parameter :: n = 5
  type box
    integer :: fixed(n, n, n)
    real(8), allocatable :: held(:, :, :)
  end type
  integer :: i, j, k, l, wanted(n, n, n)
contains
  integer function random_index()
    real :: value
    call random_number(value)
    random_index = 1 + int(value * n)
  end function

  subroutine expect(found, code)
    integer, intent(inout) :: found(:, :, :)
    integer, intent(in) :: code
    if (any(found /= wanted)) error stop code
    found = 0
    wanted = 0
  end subroutine

  ! A loop's chunks are dealt out in turn, and a character variable is mapped whole, both ways.
  subroutine use_chunks_and_text(chunk)
    use omp_lib
    integer :: chunk, index, teams(24), threads(24), sizes(2)
    character(len=12) :: text
    text = 'twelve bytes'
    !$omp target teams distribute parallel do num_teams(2) num_threads(2) &
    !$omp dist_schedule(static, chunk) schedule(static, 1)
    do index = 1, 24
      teams(index) = omp_get_team_num()
      threads(index) = omp_get_thread_num()
      if (index == 1) sizes(1) = omp_get_num_teams()
      if (index == 1) sizes(2) = omp_get_num_threads()
      if (index == 1) text(1:1) = text(12:12)
    end do
    if (text /= 'swelve bytes' .or. sizes(1) /= 2) error stop 8
    do index = 0, 23
      if (teams(index + 1) /= mod(index / chunk, 2)) error stop 9
      if (threads(index + 1) /= mod(mod(index, chunk), sizes(2))) error stop 10
    end do
  end subroutine

  subroutine use_default_maps()
    character(len=12) :: long
    character(len=4) :: short
    logical :: has_arrived
    long = 'twelve bytes'
    short = 'four'
    !$omp target map(from: has_arrived) &
    ! A comment may stand inside a directive.
    !$omp& DefaultMap(to : aggregate)
    has_arrived = long(12:12) == 's' .and. short(4:4) == 'r'
    long(1:1) = '-'
    short(1:1) = '-'
    !$omp end target
    if (.not. has_arrived .or. long /= 'twelve bytes' .or. short /= 'four') error stop 11
    !$omp target defaultmap(to) map(from: has_arrived)
    has_arrived = long(12:12) == 's' .and. short(4:4) == 'r'
    long(1:1) = '-'
    !$omp end target
    if (.not. has_arrived .or. long /= 'twelve bytes') error stop 12
    !$omp target defaultmap(to: scalar) ! and not defaultmap(to)
    long(1:1) = short(1:1)
    !$omp end target
    if (long /= 'fwelve bytes') error stop 13
  end subroutine

  subroutine update_arguments(explicit, assumed, size, optional)
    integer :: size, explicit(0:size - 1, size, size), assumed(:, :, :)
    integer, optional :: optional(:, :, :)
    !$omp target update from(explicit(i - 1, j, k))
    wanted(i, j, k) = 1
    call expect(explicit, 1)
    !$omp target update from(assumed(i:j, k, 2:l)) nowait
    !$omp taskwait
    wanted(i:j, k, 2:l) = 1
    call expect(assumed, 2)
    !$omp target update from(optional(i, j, k:l))
    wanted(i, j, k:l) = 1
    call expect(optional, 3)
  end subroutine
end module

program main
  use sections
  implicit none
  integer, allocatable :: a(:, :, :)
  integer :: round, total, held(n, n, n)
  type(box) :: b
  allocate(a(n, n, n), b%held(n, n, n))
  do round = 1, n**3
    a(mod(round - 1, n) + 1, mod((round - 1) / n, n) + 1, (round - 1) / n**2 + 1) = round
  end do
  i = 3
  j = 4
  !$omp target map(to: a(2:n, i, j)) map(from: total)
  total = a(2, i, j) + a(n, i, j)
  !$omp end target
  if (total /= a(2, i, j) + a(n, i, j)) error stop 4

  call use_chunks_and_text(4)
  call use_default_maps()

  a = 1
  b%fixed = 1
  b%held = 1
  !$omp target enter data map(to: a, b%fixed, b%held)
  a = 0
  b%fixed = 0
  b%held = 0
  wanted = 0
  do round = 1, 40
    i = random_index()
    j = random_index()
    k = random_index()
    l = random_index()
    call update_arguments(a, a, n, a)
    !$omp target update from(a(i:j, k:l, 2:4))
    wanted(i:j, k:l, 2:4) = 1
    call expect(a, 5)
    !$omp target update from(b%held(i, j, 1:k), b%fixed(l, i:j, k))
    wanted(l, i:j, k) = 1
    call expect(b%fixed, 6)
    wanted(i, j, 1:k) = 1
    held = int(b%held)
    b%held = 0
    call expect(held, 7)
  end do
end program
