program main
end

subroutine s(a)
  do i = 1, 3
end

subroutine s(a)
  do while (a > 0)
  end do
end

subroutine s(a)
  if (a > 0) goto 10
end

subroutine s(a)
  a = 1 + &
      * 2
end

subroutine s(a)
  real a(3)
  a = 0
end

subroutine s(a)
  real a(:)
end

subroutine s(a)
  real a(3)
  a(1.5) = b(2)
end

subroutine s(a)
  a = b(2)
end

subroutine s(a)
  real, intent(in) :: a
  a = 1
end

subroutine s()
  implicit none
  t = 1
end

subroutine s(a)
  implicit none
  integer a
  a = width/2
end

subroutine s(a)
  do i = 1, 3
    i = 2
  end do
end

subroutine s(a)
  real*16 a
end

subroutine s(a)
  call s(a)
end

subroutine s(a)
  real a(3, 3)
  call t(a(1, 2))
end
subroutine t(x)
  real x(3)
end

subroutine s(a)
  !$loopy begin tagged: x
end

#define N 3
