//! Level 2.

use warpwright_blas::Routine::*;
use warpwright_blas::Slot::{A, X, Y};
use warpwright_blas::{
    Argument, Blas, Call, Complex64, Diag, Order, Precision, Routine, Transpose, Uplo,
};

use crate::support::{
    Memory, ONE, ZERO, blas, calls, opencl, padded, sized, stepping, with_options,
};

/// The place of the element `(i, j)` of `A` by CBLAS's rules, if it is stored.
fn place(call: &Call, i: i64, j: i64) -> Option<i64> {
    let Call { routine, n, k, kl, ku, .. } = *call;
    let width = if matches!(routine, Sbmv | Tbmv | Tbsv) { k } else { n };
    let (below, above) = match (routine, call.uplo) {
        (Gemv | Ger | Gerc, _) => (call.m, n),
        (Gbmv, _) => (kl, ku),
        (_, Uplo::Upper) => (0, width),
        (_, Uplo::Lower) => (width, 0),
    };
    let (along, line, before) =
        if call.order == Order::RowMajor { (j, i, below) } else { (i, j, above) };
    (-above..=below).contains(&(i - j)).then(|| match routine {
        Gbmv | Sbmv | Tbmv | Tbsv => before + along - line + line * call.a.stride,
        Spmv | Tpmv | Tpsv | Spr | Spr2 if before == 0 => {
            along - line + line * (2 * n - line + 1) / 2
        }
        Spmv | Tpmv | Tpsv | Spr | Spr2 => along + line * (line + 1) / 2,
        _ => along + line * call.a.stride,
    })
}

/// The element `(i, j)` of `op(A)`, unless the structure makes it zero.
fn element(memory: &Memory, i: i64, j: i64) -> Option<Complex64> {
    let call = &memory.call;
    let stored = |i, j| place(call, i, j).map(|place| memory.get(A, place));
    match (call.routine, call.transa) {
        (Symv | Sbmv | Spmv, _) if i == j => Some(memory.get_real(A, place(call, i, i)?)),
        (Symv | Sbmv | Spmv, _) => stored(i, j).or_else(|| Some(stored(j, i)?.conj())),
        _ if i == j && call.diag == Diag::Unit => Some(ONE),
        (_, Transpose::None) => stored(i, j),
        (_, Transpose::Plain) => stored(j, i),
        (_, Transpose::Conjugate) => Some(stored(j, i)?.conj()),
    }
}

fn row_times_x(memory: &Memory, i: i64, columns: impl Iterator<Item = i64>) -> Complex64 {
    columns.filter_map(|j| Some(element(memory, i, j)? * memory.at(X, j))).sum()
}

fn reference(memory: &mut Memory) {
    let (call @ Call { routine, n, .. }, [alpha, beta]) = (memory.call, memory.call.factors());
    let [inputs, outputs] = [X, Y].map(|slot| call.extent(slot).runs().1);
    match routine {
        _ if inputs == 0 => {}
        Gemv | Gbmv | Symv | Sbmv | Spmv => (0..outputs).for_each(|i| {
            let sum = if alpha == ZERO { ZERO } else { alpha * row_times_x(memory, i, 0..inputs) };
            memory.set_at(Y, i, sum + if beta == ZERO { ZERO } else { beta * memory.at(Y, i) });
        }),
        Trmv | Tbmv | Tpmv => {
            let products: Vec<_> = (0..n).map(|i| row_times_x(memory, i, 0..n)).collect();
            (0..n).zip(products).for_each(|(i, product)| memory.set_at(X, i, product));
        }
        Trsv | Tbsv | Tpsv => {
            let is_backward = (call.uplo == Uplo::Upper) == (call.transa == Transpose::None);
            for i in (0..n).map(|step| if is_backward { n - 1 - step } else { step }) {
                let rest = memory.at(X, i) - row_times_x(memory, i, (0..n).filter(|&j| j != i));
                memory.set_at(X, i, rest / element(memory, i, i).unwrap());
            }
        }
        _ if alpha == ZERO => {}
        _ => (0..inputs).for_each(|i| (0..n).for_each(|j| update(memory, i, j, alpha))),
    }
}

fn update(memory: &mut Memory, i: i64, j: i64, alpha: Complex64) {
    let routine = memory.call.routine;
    let Some(place) = place(&memory.call, i, j) else { return };
    let outer = |down, across| memory.at(down, i) * memory.at(across, j).conj();
    let added = match routine {
        Ger => alpha * memory.at(X, i) * memory.at(Y, j),
        Gerc => alpha * outer(X, Y),
        Syr | Spr => alpha * outer(X, X),
        _ => alpha * outer(X, Y) + alpha.conj() * outer(Y, X),
    };
    let is_real = i == j && !matches!(routine, Ger | Gerc);
    memory.set(
        A,
        place,
        if is_real { memory.get_real(A, place) + added.re } else { memory.get(A, place) + added },
    );
}

fn check(blas: &Blas, call: Call) {
    let mut memory = Memory::random(call);
    let longest = call.m.max(call.n) as f64;
    let is_solve = matches!(call.routine, Trsv | Tbsv | Tpsv);
    if is_solve {
        // A dominant diagonal keeps the errors small.
        let scale = 1.0 / f64::from((call.n as u32).isqrt().next_power_of_two()) / 4.0;
        (0..call.span(A) as i64).for_each(|place| memory.prepare(A, place, |value| value * scale));
        (0..call.n).for_each(|i| {
            memory.prepare(A, place(&call, i, i).unwrap(), |_| Complex64::new(1.5, 0.5))
        });
    }
    reference(&mut memory);
    memory.verify(blas, 16.0 + longest / if is_solve { 8.0 } else { 2.0 });
}

/// Each precision has a thread, because most of the time goes to compiling its kernels.
fn check_family(routines: &[Routine]) {
    let all: Vec<Call> =
        routines.iter().flat_map(|&routine| calls(routine)).flat_map(with_options).collect();
    let check_precision = |precision| {
        let own = all.iter().filter(|call| call.precision == precision);
        own.enumerate().for_each(|(turn, &call)| check_sizes(call, turn));
    };
    std::thread::scope(|scope| {
        Precision::ALL.map(|it| scope.spawn(move || check_precision(it))).map(drop)
    });
}

/// Checks all small sizes, and the large one whose turn it is.
fn check_sizes(call: Call, turn: usize) {
    let small = [
        [0, 3, 0, 0],
        [3, 0, 1, 1],
        [1, 1, 0, 0],
        [4, 5, 1, 2],
        [5, 4, 7, 7],
        [37, 45, 9, 20],
        [70, 67, 0, 3],
    ];
    for (sizes, increments) in
        small.into_iter().flat_map(|it| [(it, [1, 1]), (it, [-2, 3]), (it, [2, -1])])
    {
        check(blas(), stepping(padded(sized(call, sizes), increments[0] & 2), increments));
    }
    let is_general = call.routine.position(Argument::M).is_some();
    let wide = if is_general { [11, 7001, 33, 7000] } else { [0, 130, 129, 0] };
    let large =
        [[301, 523, 290, 40], [7001, 19, 7000, 5], wide, [560, 531, 70, 20], [290, 277, 276, 276]]
            [turn % 5];
    check(blas(), stepping(padded(sized(call, large), 1), [[1, 1], [-1, -2]][turn / 5 % 2]));
}

#[test]
fn huge_matrices() {
    for routine in [Gemv, Gbmv] {
        let call = Call::new(routine, Precision::ComplexDouble);
        check(blas(), padded(sized(call, [4100, 400, 3900, 9]), 0));
    }
}

#[test]
fn general_products() {
    check_family(&[Gemv, Gbmv]);
}

#[test]
fn symmetric_products() {
    check_family(&[Symv, Sbmv, Spmv]);
}

#[test]
fn triangular_products() {
    check_family(&[Trmv, Tbmv, Tpmv]);
}

#[test]
fn triangular_solves() {
    check_family(&[Trsv, Tbsv, Tpsv]);
}

#[test]
fn updates() {
    check_family(&[Ger, Gerc, Syr, Spr, Syr2, Spr2]);
}

#[test]
fn a_factor_of_zero_leaves_its_operands_unread() {
    for call in [Gemv, Gbmv, Symv, Spmv, Ger, Syr2].into_iter().flat_map(calls) {
        for call in [[3, 4, 1, 1], [40, 33, 20, 9], [400, 390, 300, 3]]
            .map(|sizes| padded(sized(call, sizes), 0))
        {
            check(blas(), stepping(Call { alpha: ZERO, ..call }, [1, -2]));
            check(blas(), Call { beta: ZERO, ..call });
            check(blas(), Call { alpha: ZERO, beta: ZERO, ..call });
        }
    }
}

#[test]
fn opencl_runs_a_sample() {
    let Some(opencl) = opencl() else { return };
    for routine in [Gbmv, Spmv, Trsv, Syr2] {
        let call = Call { uplo: Uplo::Lower, ..Call::new(routine, Precision::ComplexSingle) };
        check(opencl, stepping(padded(sized(call, [90, 70, 30, 2]), 1), [-2, 1]));
    }
}

#[test]
fn a_simulated_gpu_runs_the_kernels_that_only_gpus_have() {
    for routine in [Gbmv, Symv, Spmv, Tpmv, Trsv, Tbsv, Syr2] {
        let all = with_options(Call {
            alpha: 2.0.into(),
            ..Call::new(routine, Precision::ComplexSingle)
        });
        for call in all.into_iter().step_by(if matches!(routine, Trsv | Tbsv) { 5 } else { 3 }) {
            check(
                crate::simulated::gpu(),
                stepping(padded(sized(call, [290, 301, 150, 7]), 1), [-2, 3]),
            );
        }
    }
}

#[test]
fn a_simulated_gpu_reads_a_large_triangle_in_tiles() {
    for (order, uplo) in [(Order::ColumnMajor, Uplo::Lower), (Order::RowMajor, Uplo::Lower)] {
        let (alpha, beta) = (2.0.into(), 0.5.into());
        let call = Call { order, uplo, alpha, beta, ..Call::new(Symv, Precision::ComplexDouble) };
        check(crate::simulated::gpu(), stepping(padded(sized(call, [0, 1259, 0, 0]), 1), [-2, 3]));
    }
}
