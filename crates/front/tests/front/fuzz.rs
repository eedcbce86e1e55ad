//! Seeded random inputs: no text panics, and every expression reads back from its printed form.

use fastrand::Rng;
use warpwright_front::{FortranOptions, kernel, parse_expr, parse_fortran, transform_script};
use warpwright_ir::{BinaryOp, Comparison, Expr, Op, Source, verify};

const BODY: &str = "f(x) := cse(x*x) + max(j, b[j])
for i
  <float32> t[i] = f(a[i]) if i < n else 0.5f {id=set, tags=é, dup=i->k}
  if t[i] > 0 and not c[[i]]
    c[i] = sum(j, a$u[j]**2) {dep=s*, nosync=set@local, atomic}
    <> v, <> w = argmax(j, a[j//2], j)
  else
    ... lbarrier {dep_query=writes:t}
  end
end
[j]: d[j] = g(a[1:3], e.x)";

const FORTRAN: &str = "      subroutine s(n, a, m)
      implicit real*8 (a-h)
      integer, parameter :: dp = 8
      real(dp), intent(inout) :: a(0:n, 2)
      do 10 i = n, 1, -m
      if (a(i, 1).gt.1.e0 .and. i /= 2) then
      a(i/2, 2) = sqrt(2.0_dp)**mod(i, 3)
      else
      call t(a(i, 1:2))
      end if
   10 continue
      end
!$loopy begin
! é
!$loopy end
      subroutine t(x)
      real*8 x(2)
      x(1) = x(2)
      end";

/// `text` with a few pieces dropped, repeated elsewhere, or replaced by odd ones.
fn damaged(text: &str, rng: &mut Rng) -> String {
    const ODD: [&str; 14] = [
        "(",
        ")",
        "[",
        "}",
        "\n",
        "\r",
        "\t",
        "&",
        ";",
        "ß",
        "\0",
        "-",
        "9223372036854775807",
        "1e999",
    ];
    let mut pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
        match rng.u8(..4) {
            0 => _ = pieces.remove(at),
            1 => pieces.insert(at, other),
            2 => pieces[at] = other,
            _ => pieces.insert(at, ODD[rng.usize(..ODD.len())]),
        }
    }
    pieces.concat()
}

/// Damages `text` many times; `read` says whether it accepted the result.
fn fuzz(text: &str, read: impl Fn(&str) -> Result<(), String> + std::panic::RefUnwindSafe) {
    read(text).unwrap();
    let rounds =
        std::env::var("WARPWRIGHT_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let mut rng = Rng::with_seed(1);
    let is_accepted = |text: String| {
        let outcome = std::panic::catch_unwind(|| read(&text));
        outcome.unwrap_or_else(|_| panic!("this text panics:\n{text}")).is_ok()
    };
    let accepted = (0..rounds).filter(|_| is_accepted(damaged(text, &mut rng))).count();
    assert!(accepted > rounds / 50, "only {accepted} texts got past the parser");
}

#[test]
fn a_damaged_body_is_refused_or_makes_a_sound_kernel() {
    fuzz(BODY, |body| {
        let made = kernel(&["{[i, j]: 0 <= i, j < n}"], body).map_err(|error| error.to_string())?;
        verify(&made).unwrap();
        Ok(())
    });
}

#[test]
fn damaged_fortran_is_refused_or_makes_sound_kernels() {
    for free_form in [true, false] {
        fuzz(FORTRAN, |text| {
            let source = Source::new("fuzz", text);
            transform_script(&source, free_form).map_err(|error| error.to_string())?;
            let options = FortranOptions { free_form: Some(free_form), ..Default::default() };
            let unit = parse_fortran(&source, &options).map_err(|error| error.to_string())?;
            unit.kernels().for_each(|made| verify(made).unwrap());
            Ok(())
        });
    }
}

fn random_expr(rng: &mut Rng, depth: usize) -> Expr {
    use BinaryOp::*;
    if depth == 0 {
        return Expr::var(["a", "b", "c"][rng.usize(..3)]);
    }
    let binary =
        [Divide, FloorDivide, Remainder, Power, ShiftLeft, ShiftRight, BitAnd, BitOr, BitXor];
    let (op, count) = match rng.u8(..8) {
        0 | 1 => (Op::Binary(binary[rng.usize(..binary.len())]), 2),
        2 | 3 => (rng.choice([Op::Sum, Op::Product, Op::And, Op::Or]).unwrap(), rng.usize(2..4)),
        4 => (rng.choice([Op::Neg, Op::Not, Op::BitNot]).unwrap(), 1),
        5 => (Op::Compare(Comparison::Less), 2),
        6 => (Op::If, 3),
        _ => (
            rng.choice([Op::Call("f".into()), Op::Subscript("x".into()), Op::Field("y".into())])
                .unwrap(),
            1,
        ),
    };
    Expr::node(
        op,
        (0..count).map(|_| {
            let depth = rng.usize(..depth);
            random_expr(rng, depth)
        }),
    )
}

#[test]
fn printed_expressions_read_back() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..5000 {
        let expr = random_expr(&mut rng, 5);
        assert_eq!(parse_expr(&expr.to_string()).unwrap(), expr);
    }
}
