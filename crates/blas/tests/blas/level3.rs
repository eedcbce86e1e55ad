//! Level 3.

use warpwright_blas::Routine::*;
use warpwright_blas::Slot::{A, B, C};
use warpwright_blas::{
    Argument, Blas, Call, Complex64, Diag, Extent, Order, Precision, Routine, Side, Slot,
    Transpose, Uplo,
};

use crate::support::{Memory, ONE, ZERO, blas, calls, opencl, padded, sized, with_options};

/// The matrices of one product in a batch.
struct Matrices<'m> {
    memory: &'m Memory,
    number: i64,
}

fn place(call: &Call, slot: Slot, number: i64, i: i64, j: i64) -> i64 {
    let (along, line) = if call.order == Order::RowMajor { (j, i) } else { (i, j) };
    along + line * call[slot].stride + number * call[slot].batch_stride
}

fn is_stored(call: &Call, i: i64, j: i64) -> bool {
    if call.uplo == Uplo::Upper { i <= j } else { i >= j }
}

impl Matrices<'_> {
    fn get(&self, slot: Slot, op: Transpose, i: i64, j: i64) -> Complex64 {
        let stored =
            |i, j| self.memory.get(slot, place(&self.memory.call, slot, self.number, i, j));
        match op {
            Transpose::None => stored(i, j),
            Transpose::Plain => stored(j, i),
            Transpose::Conjugate => stored(j, i).conj(),
        }
    }

    /// An element of the square `op(A)`, unless the structure makes it zero.
    fn square(&self, i: i64, j: i64) -> Option<Complex64> {
        let call = &self.memory.call;
        let is_plain = call.transa == Transpose::None;
        Some(match call.routine {
            Hemm if i == j => self.memory.get_real(A, place(call, A, 0, i, i)),
            Symm | Hemm if is_stored(call, i, j) => self.get(A, Transpose::None, i, j),
            Symm => self.get(A, Transpose::Plain, i, j),
            Hemm => self.get(A, Transpose::Conjugate, i, j),
            _ if i == j && call.diag == Diag::Unit => ONE,
            _ if i == j || is_stored(call, i, j) == is_plain => self.get(A, call.transa, i, j),
            _ => return None,
        })
    }

    /// An element of the product of that and `B`, from the terms that `is_taken` accepts.
    fn with_square(&self, i: i64, j: i64, is_taken: impl Fn(i64) -> bool) -> Complex64 {
        let (call, b) = (&self.memory.call, |i, j| self.get(B, Transpose::None, i, j));
        let terms =
            (0..if call.side == Side::Left { call.m } else { call.n }).filter(|&l| is_taken(l));
        match call.side {
            Side::Left => terms.filter_map(|l| Some(self.square(i, l)? * b(l, j))).sum(),
            Side::Right => terms.filter_map(|l| Some(self.square(l, j)? * b(i, l))).sum(),
        }
    }

    /// What the routine adds to an element of `C`.
    fn added(&self, i: i64, j: i64) -> Complex64 {
        let (call, [alpha, _]) = (&self.memory.call, self.memory.call.factors());
        let is_hermitian = matches!(call.routine, Herk | Her2k);
        let across = |z: Complex64| if is_hermitian { z.conj() } else { z };
        let op = match call.transa {
            Transpose::Conjugate if !is_hermitian => Transpose::Plain,
            op => op,
        };
        let outer = |left, right| -> Complex64 {
            (0..call.k).map(|l| self.get(left, op, i, l) * across(self.get(right, op, j, l))).sum()
        };
        let term = |l| self.get(A, call.transa, i, l) * self.get(B, call.transb, l, j);
        match call.routine {
            _ if alpha == ZERO => ZERO,
            Gemm | GemmBatched => alpha * (0..call.k).map(term).sum::<Complex64>(),
            Symm | Hemm | Trmm => alpha * self.with_square(i, j, |_| true),
            Syrk | Herk => alpha * outer(A, A),
            _ => alpha * outer(A, B) + across(alpha) * outer(B, A),
        }
    }
}

fn reference(memory: &mut Memory) {
    let (call @ Call { routine, n, .. }, [alpha, beta]) = (memory.call, memory.call.factors());
    if routine == Trsm && alpha != ZERO {
        return solve(memory, alpha);
    }
    let is_update = matches!(routine, Syrk | Herk | Syr2k | Her2k);
    let (rows, output) =
        (if is_update { n } else { call.m }, if matches!(routine, Trmm | Trsm) { B } else { C });
    let mut results = Vec::new();
    for (number, i) in (0..call.batch).flat_map(|number| (0..rows).map(move |i| (number, i))) {
        for j in (0..n).filter(|&j| !is_update || is_stored(&call, i, j)) {
            let (at, is_real) =
                (place(&call, output, number, i, j), i == j && matches!(routine, Herk | Her2k));
            let old = match beta {
                ZERO => ZERO,
                _ if is_real => memory.get_real(output, at),
                _ => memory.get(output, at),
            };
            let new = beta * old + Matrices { memory, number }.added(i, j);
            results.push((at, if is_real { new.re.into() } else { new }));
        }
    }
    results.into_iter().for_each(|(at, value)| memory.set(output, at, value));
}

fn solve(memory: &mut Memory, alpha: Complex64) {
    let call = memory.call;
    let (is_left, is_lower) =
        (call.side == Side::Left, (call.uplo == Uplo::Lower) == (call.transa == Transpose::None));
    let (order, vectors) = if is_left { (call.m, call.n) } else { (call.n, call.m) };
    for own in (0..order).map(|step| if is_left == is_lower { step } else { order - 1 - step }) {
        for (i, j) in (0..vectors).map(|vector| if is_left { (own, vector) } else { (vector, own) })
        {
            let (matrices, at) = (Matrices { memory, number: 0 }, place(&call, B, 0, i, j));
            let rest = alpha * memory.get(B, at) - matrices.with_square(i, j, |l| l != own);
            memory.set(B, at, rest / matrices.square(own, own).unwrap());
        }
    }
}

fn check(blas: &Blas, mut call: Call) {
    for slot in [A, B, C].into_iter().filter(move |_| call.routine == GemmBatched) {
        call[slot].batch_stride = Call { batch: 1, ..call }.span(slot) as i64 + call.batch % 2;
    }
    let mut memory = Memory::random(call);
    if let (Trsm, Extent::Matrix { inner: order, .. }) = (call.routine, call.extent(A)) {
        // A dominant diagonal keeps the errors small.
        let scale = 0.25 / f64::from((order as u32).isqrt().next_power_of_two());
        (0..call.span(A) as i64).for_each(|at| memory.prepare(A, at, |value| value * scale));
        (0..order).for_each(|i| {
            memory.prepare(A, place(&call, A, 0, i, i), |_| Complex64::new(1.5, 0.5))
        });
    }
    reference(&mut memory);
    let longest = if call.k > 0 { call.k } else { call.m.max(call.n) };
    memory.verify(blas, 16.0 + longest as f64 / 2.0);
}

/// Each valid form of the routines.
fn forms(routines: &[Routine]) -> impl Iterator<Item = Call> {
    let all = routines.iter().flat_map(|&routine| calls(routine)).flat_map(with_options);
    all.filter(|call| match call.routine {
        Herk | Her2k => call.transa != Transpose::Plain,
        Syrk | Syr2k => call.transa != Transpose::Conjugate || !call.precision.is_complex(),
        _ => true,
    })
}

fn of_sizes(call: Call, [m, n, k]: [i64; 3], padding: i64) -> Call {
    padded(sized(call, [m, n, k, 0]), padding)
}

/// Every form at small sizes, and the forms in turn at `large` ones.
fn check_family(routines: &[Routine], large: &[[i64; 3]]) {
    for (turn, call) in forms(routines).enumerate() {
        for sizes in
            [[0, 3, 2], [3, 0, 2], [2, 3, 0], [1, 1, 1], [4, 5, 3], [7, 3, 9], [37, 21, 19]]
        {
            check(blas(), of_sizes(call, sizes, sizes[0] % 3));
        }
        check(blas(), of_sizes(call, large[turn % large.len()], 1));
    }
}

#[test]
fn general_products() {
    check_family(
        &[Gemm],
        &[[131, 101, 75], [3, 67, 1100], [1100, 2, 70], [70, 1100, 13], [65, 33, 129]],
    );
    let call = Call::new(Gemm, Precision::Single);
    for sizes in [
        [1031, 1029, 2],
        [2, 3, 17_000],
        [17_000, 5, 3],
        [5, 17_000, 3],
        [1025, 2, 1030],
        [2, 1025, 1030],
    ] {
        check(blas(), of_sizes(call, sizes, 0));
    }
}

#[test]
fn products_with_one_row_or_column() {
    for call in forms(&[Gemm]).filter(|call| call.precision == Precision::ComplexSingle) {
        [[1, 37, 21], [37, 1, 21], [1, 1, 300]]
            .into_iter()
            .for_each(|it| check(blas(), of_sizes(call, it, 2)));
    }
}

#[test]
fn batches() {
    for (turn, call) in forms(&[GemmBatched]).enumerate() {
        let (batch, sizes) = [
            (0, [2, 2, 2]),
            (1, [3, 4, 5]),
            (301, [3, 5, 4]),
            (5, [33, 17, 9]),
            (2, [130, 129, 53]),
        ][turn % 5];
        check(blas(), of_sizes(Call { batch, ..call }, sizes, 1));
    }
}

#[test]
fn long_dense_batches_have_kernels_of_their_shape() {
    for (call, sizes) in forms(&[GemmBatched]).step_by(13).zip([[3, 5, 2], [9, 1, 4], [2, 17, 3]]) {
        check(blas(), of_sizes(Call { batch: 1030, ..call }, sizes, 0));
    }
    let bare = Call { batch: 90, ..Call::new(GemmBatched, Precision::Double) };
    check(blas(), of_sizes(bare, [19, 20, 3], 0));
}

#[test]
fn symmetric_products() {
    check_family(
        &[Symm, Hemm],
        &[[131, 35, 0], [35, 131, 0], [70, 67, 0], [390, 3, 0], [3, 390, 0]],
    );
}

#[test]
fn updates() {
    check_family(&[Syrk, Herk, Syr2k, Her2k], &[[0, 261, 15], [0, 7, 530], [0, 70, 67]]);
    check(blas(), of_sizes(Call::new(Syrk, Precision::Single), [0, 1031, 2], 0));
}

#[test]
fn triangular_products() {
    check_family(&[Trmm], &[[131, 113, 0], [11, 201, 0], [65, 67, 0], [3, 290, 0], [290, 3, 0]]);
}

#[test]
fn triangular_solves() {
    check_family(&[Trsm], &[[131, 113, 0], [11, 201, 0], [65, 67, 0], [3, 290, 0], [290, 3, 0]]);
}

#[test]
fn a_factor_of_zero_leaves_its_operands_unread() {
    for call in [Gemm, Symm, Hemm, Syrk, Herk, Syr2k, Her2k, Trmm, Trsm].into_iter().flat_map(calls)
    {
        for call in [[3, 4, 2], [40, 33, 20], [110, 101, 90]].map(|sizes| of_sizes(call, sizes, 0))
        {
            check(blas(), Call { alpha: ZERO, ..call });
            if call.routine.position(Argument::Beta).is_some() {
                check(blas(), Call { beta: ZERO, ..call });
                check(blas(), Call { alpha: ZERO, beta: ZERO, ..call });
            }
        }
    }
}

#[test]
fn a_triangle_takes_no_zero_times_an_infinity() {
    let call = Call { uplo: Uplo::Lower, ..Call::new(Trmm, Precision::Double) };
    let mut memory = Memory::random(of_sizes(call, [90, 20, 0], 0));
    memory.prepare(A, 90 * 90 - 1, |_| ONE);
    reference(&mut memory);
    // Only the last row depends on the last element of a column.
    memory.prepare(B, 89, |_| f64::INFINITY.into());
    memory.set(B, 89, f64::INFINITY.into());
    memory.verify(blas(), 64.0);
}

#[test]
fn a_simulated_gpu_multiplies_aligned_and_other_operands() {
    let (alpha, beta) = (Complex64::new(0.75, -0.5), Complex64::new(-1.25, 0.25));
    let call = |routine| Call { alpha, beta, ..Call::new(routine, Precision::ComplexSingle) };
    let gpu = crate::simulated::gpu();
    check(gpu, of_sizes(Call { transb: Transpose::Conjugate, ..call(Gemm) }, [37, 21, 40], 1));
    check(gpu, of_sizes(Call { transa: Transpose::Conjugate, ..call(Herk) }, [0, 45, 33], 0));
    check(gpu, of_sizes(Call { uplo: Uplo::Lower, ..call(Herk) }, [0, 5, 801], 0));
}

#[test]
fn a_simulated_gpu_solves_for_one_vector_or_many() {
    for (side, uplo, transa, diag, sizes) in [
        (Side::Left, Uplo::Upper, Transpose::None, Diag::NonUnit, [263, 2, 0]),
        (Side::Right, Uplo::Upper, Transpose::Conjugate, Diag::Unit, [135, 19, 0]),
        (Side::Left, Uplo::Lower, Transpose::Conjugate, Diag::NonUnit, [21, 645, 0]),
    ] {
        let (alpha, precision) = (Complex64::new(0.75, -0.5), Precision::ComplexDouble);
        let call = Call { side, uplo, transa, diag, alpha, ..Call::new(Trsm, precision) };
        check(crate::simulated::gpu(), of_sizes(call, sizes, 1));
    }
}

#[test]
fn a_gpu_divides_by_a_subnormal_diagonal() {
    let is_chosen = std::env::var_os("WARPWRIGHT_BLAS_DEVICE").is_some();
    let call = of_sizes(Call::new(Trsm, Precision::Single), [40, 2, 0], 0);
    let (mut memory, tiny) = (Memory::random(Call { alpha: ONE, ..call }), 0.5_f64.powi(140));
    for (i, j) in (0..40).flat_map(|i| (0..40).map(move |j| (i, j))) {
        memory.prepare(A, i + 40 * j, |_| if i == j { tiny.into() } else { ZERO });
    }
    (0..80).for_each(|at| memory.prepare(B, at, |_| (tiny * at as f64).into()));
    reference(&mut memory);
    memory.verify(if is_chosen { blas() } else { crate::simulated::gpu() }, 2.0);
}

#[test]
fn a_simulated_gpu_multiplies_by_a_triangle_in_levels() {
    for (side, uplo, sizes) in
        [(Side::Left, Uplo::Upper, [171, 9, 0]), (Side::Right, Uplo::Upper, [9, 139, 0])]
    {
        check(
            crate::simulated::gpu(),
            of_sizes(Call { side, uplo, ..Call::new(Trmm, Precision::Double) }, sizes, 1),
        );
    }
}

#[test]
fn opencl_runs_a_sample() {
    let Some(opencl) = opencl() else { return };
    for routine in [Gemm, Symm, Syrk, Trmm, Trsm] {
        let call = Call { uplo: Uplo::Lower, ..Call::new(routine, Precision::Single) };
        check(opencl, of_sizes(call, [290, 70, 30], 1));
    }
}
