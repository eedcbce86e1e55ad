      subroutine s(a)
      a = 1                                                           + 2*a + 1
      end

subroutine s(a)
