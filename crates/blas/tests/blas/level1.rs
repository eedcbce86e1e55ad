//! Level 1.

use warpwright_blas::Routine::*;
use warpwright_blas::Slot::{A, B, C, Result, X, Y};
use warpwright_blas::{Blas, Call, Complex64, Operand, Operands, Precision, Routine, Slot};
use warpwright_runtime::executor::Element;

use crate::support::{Memory, ONE, ZERO, blas, calls, opencl, stepping};

const ALONG_VECTORS: [Routine; 14] =
    [Swap, Scal, RealScal, Copy, Axpy, Dot, Dotc, Dsdot, Sdsdot, Rot, Rotm, Nrm2, Asum, Iamax];

fn reference(memory: &mut Memory) {
    let (Call { routine, n, x, .. }, [alpha, beta]) = (memory.call, memory.call.factors());
    let skips = matches!(routine, Scal | RealScal | Asum | Iamax) && x.stride <= 0;
    let indices = 0..if skips || (routine == Axpy && alpha == ZERO) { 0 } else { n };
    let sum = |term: &dyn Fn(i64) -> Complex64| indices.clone().map(term).sum::<Complex64>();
    let size = |i| memory.at(X, i).l1_norm();
    let result = match routine {
        Dot | Dsdot => sum(&|i| memory.at(X, i) * memory.at(Y, i)),
        Dotc => sum(&|i| memory.at(X, i).conj() * memory.at(Y, i)),
        Sdsdot => alpha + sum(&|i| memory.at(X, i) * memory.at(Y, i)),
        Nrm2 => sum(&|i| memory.at(X, i).norm_sqr().into()).sqrt(),
        Asum => sum(&|i| size(i).into()),
        Iamax => {
            let first = indices
                .inspect(|&i| _ = size(i))
                .reduce(|best, i| if size(i) > size(best) { i } else { best });
            first.map_or(0.0, |place| place as f64 + 1.0).into()
        }
        _ => return indices.for_each(|i| change(memory, i, alpha, beta)),
    };
    memory.set(Result, 0, result);
}

fn change(memory: &mut Memory, i: i64, alpha: Complex64, beta: Complex64) {
    let x = memory.at(X, i);
    let [h11, h21, h12, h22] = match memory.call.routine {
        Scal | RealScal => return memory.set_at(X, i, alpha * x),
        Copy => return memory.set_at(Y, i, x),
        Axpy => return memory.set_at(Y, i, memory.at(Y, i) + alpha * x),
        Swap => [ZERO, ONE, ONE, ZERO],
        Rot => [alpha, -beta, beta, alpha],
        _ => match memory.get(A, 0).re {
            -1.0 => [1, 2, 3, 4].map(|place| memory.get(A, place)),
            0.0 => [ONE, memory.get(A, 2), memory.get(A, 3), ONE],
            1.0 => [memory.get(A, 1), -ONE, ONE, memory.get(A, 4)],
            _ => return,
        },
    };
    let y = memory.at(Y, i);
    memory.set_at(Y, i, h21 * x + h22 * y);
    memory.set_at(X, i, h11 * x + h12 * y);
}

fn check_prepared(blas: &Blas, call: Call, prepare: impl FnOnce(&mut Memory)) {
    let mut memory = Memory::random(call);
    prepare(&mut memory);
    reference(&mut memory);
    memory
        .verify(blas, if call.routine == Iamax { 0.0 } else { 8.0 + call.n.max(0) as f64 / 16.0 });
}

fn check(blas: &Blas, call: Call) {
    let forms: &[f64] = if call.routine == Rotm { &[-2.0, -1.0, 0.0, 1.0] } else { &[0.0] };
    for &form in forms {
        check_prepared(blas, call, |memory| memory.prepare(A, 0, |_| form.into()));
    }
}

#[test]
fn every_routine_at_every_length_and_increment() {
    for call in ALONG_VECTORS.into_iter().flat_map(calls) {
        for n in [-1, 0, 1, 4, 8, 17, 31, 32, 63, 64, 65, 1001, 100_001] {
            for increments in [[1, 1], [2, -3], [-1, 1]] {
                check(blas(), stepping(Call { n, ..call }, increments));
            }
        }
    }
}

#[test]
fn long_sums() {
    for call in
        [Dot, Nrm2, Iamax].into_iter().flat_map(calls).filter(|call| call.precision.bytes() >= 8)
    {
        check(blas(), Call { n: 530_001, ..call });
    }
}

#[test]
fn an_increment_of_zero_reuses_the_element() {
    for call in [Swap, Scal, Copy, Axpy, Dot, Nrm2, Asum, Iamax].into_iter().flat_map(calls) {
        for increments in [[0, 1], [1, 0], [0, 0]] {
            [5, 100]
                .into_iter()
                .for_each(|n| check(blas(), stepping(Call { n, ..call }, increments)));
        }
    }
}

#[test]
fn opencl_runs_a_sample() {
    let Some(opencl) = opencl() else { return };
    let call =
        |routine, precision, n| Call { n, alpha: 3.0.into(), ..Call::new(routine, precision) };
    check(opencl, stepping(call(Axpy, Precision::ComplexDouble, 1001), [-2, 3]));
    check(opencl, call(Dot, Precision::Single, 70_001));
    check(blas(), Call { narrow_index: true, ..call(Iamax, Precision::Double, 1001) });
    check(opencl, Call { narrow_index: true, ..call(Iamax, Precision::Single, 1001) });
}

#[test]
#[allow(unsafe_code)]
fn a_call_runs_at_once_when_its_kernel_is_built_and_needs_one_thread() {
    let blas = Blas::open("cpu").unwrap();
    for (n, is_quick) in [(3, true), (20, true), (500, true), (1 << 20, false)] {
        let (x, mut y) = (vec![[1f32, 2.0]; n], vec![[0f32; 2]; n]);
        let call = Call {
            n: n as i64,
            alpha: Complex64::new(3.0, 4.0),
            x: Operand::at(x.as_ptr(), 1),
            y: Operand::at(y.as_mut_ptr(), 1),
            ..Call::new(Axpy, Precision::ComplexSingle)
        };
        // SAFETY: both vectors have `n` elements.
        unsafe {
            assert!(!blas.run_at_once(&call));
            blas.run_on_host(&call).unwrap();
            assert_eq!(blas.run_at_once(&call), is_quick);
        }
        let times = if is_quick { 2.0 } else { 1.0 };
        assert!(y.iter().all(|&it| it == [-5.0 * times, 10.0 * times]));
    }
}

#[test]
fn axpy_with_alpha_zero_reads_nothing() {
    calls(Axpy).into_iter().for_each(|call| check(blas(), Call { n: 9, alpha: ZERO, ..call }));
}

#[test]
fn iamax_takes_the_first_maximum_and_only_a_first_nan() {
    for call in calls(Iamax)
        .into_iter()
        .flat_map(|call| [4, 13, 29, 60, 300, 70_001].map(|n| Call { n, ..call }))
    {
        let (n, nan) = (call.n, Complex64::from(f64::NAN));
        let planted: [&[(i64, Complex64)]; 3] = [
            &[(1, 9.0.into()), (n - 1, 9.0.into())],
            &[(0, nan), (2, 9.0.into())],
            &[(1, nan), (2, 9.0.into())],
        ];
        for elements in planted {
            check_prepared(blas(), call, |it| {
                elements.iter().for_each(|&(i, value)| it.prepare(X, i, |_| value))
            });
        }
        check_prepared(blas(), call, |memory| (0..n).for_each(|i| memory.prepare(X, i, |_| ZERO)));
    }
}

fn norm<T: Element + Default>(blas: &Blas, x: &[T], n: usize, stride: i64) -> T {
    let call = Call { n: n as i64, ..Call::new(Nrm2, Precision::of(T::DTYPE).unwrap()) };
    let mut result = [T::default()];
    blas.run(&call, Operands::new().strided(X, x, stride).dense(Result, &mut result[..])).unwrap();
    result[0]
}

#[test]
fn nrm2_neither_overflows_nor_underflows() {
    let single = |x: &[f64]| {
        let x: Vec<f32> = x.iter().map(|&it| it as f32).collect();
        f64::from(norm(blas(), &x, x.len(), 1))
    };
    // The last two scales straddle the bounds between the three sums.
    check_norms(single, [1e30, 1e-30, 1.0, 3e11, 3e-20]);
    check_norms(|x| norm(blas(), x, x.len(), 1), [1e300, 1e-300, 1.0, 6e145, 4.5e-155]);
}

fn check_norms(norm: impl Fn(&[f64]) -> f64, scales: [f64; 5]) {
    for n in [2, 13, 100, 70_001] {
        let of_ends = |first, last| norm(&[vec![first], vec![0.0; n - 2], vec![last]].concat());
        for scale in scales {
            let found = of_ends(3.0 * scale, -4.0 * scale);
            assert!((found / (5.0 * scale) - 1.0).abs() < 1e-6, "{found} at {scale}");
            assert!(of_ends(f64::NAN, scale).is_nan());
        }
        assert_eq!(of_ends(f64::INFINITY, 1.0), f64::INFINITY);
    }
}

#[test]
fn nrm2_has_room_for_many_large_terms() {
    let Some(opencl) = opencl() else { return };
    for exponent in [40, 52] {
        assert_eq!(norm(opencl, &[2f32.powi(exponent)], 1 << 24, 0), 2f32.powi(exponent + 12));
    }
}

/// Checks a routine on numbers, given what it should leave.
fn check_numbers(call: Call, inputs: &[(Slot, Complex64)], outputs: &[(Slot, i64, Complex64)]) {
    let mut memory = Memory::random(call);
    for &(slot, value) in inputs {
        memory.prepare(slot, 0, |_| value);
        memory.get(slot, 0);
    }
    outputs.iter().for_each(|&(slot, place, value)| memory.set(slot, place, value));
    memory.verify(blas(), 8.0);
}

#[test]
fn rotg_gives_netlibs_rotations() {
    let huge = 2f64.powi(100);
    // a and b, then r, z, c and s.
    let real = [
        [3.0, 4.0, 5.0, 1.0 / 0.6, 0.6, 0.8],
        [-4.0, 3.0, -5.0, -0.6, 0.8, -0.6],
        [0.0, 2.0, 2.0, 1.0, 0.0, 1.0],
        [2.0, 0.0, 2.0, 0.0, 1.0, 0.0],
        [3.0 * huge, 4.0 * huge, 5.0 * huge, 1.0 / 0.6, 0.6, 0.8],
    ];
    let z = Complex64::new;
    let complex = [
        [z(0.0, 3.0), z(4.0, 0.0), z(0.0, 5.0), z(4.0, 0.0), z(0.6, 0.0), z(0.0, 0.8)],
        [ZERO, z(3.0, 4.0), z(5.0, 0.0), z(3.0, 4.0), ZERO, z(0.6, -0.8)],
        [z(1.0, 2.0), ZERO, z(1.0, 2.0), ZERO, ONE, ZERO],
        [
            z(0.0, 3.0 * huge),
            z(4.0 * huge, 0.0),
            z(0.0, 5.0 * huge),
            z(4.0 * huge, 0.0),
            z(0.6, 0.0),
            z(0.0, 0.8),
        ],
    ];
    for call in calls(Rotg) {
        let rows = if call.precision.is_complex() {
            complex.to_vec()
        } else {
            real.map(|it| it.map(Into::into)).to_vec()
        };
        for [a, b, r, z, c, s] in rows {
            check_numbers(
                call,
                &[(A, a), (B, b)],
                &[(A, 0, r), (B, 0, z), (C, 0, c), (Result, 0, s)],
            );
        }
    }
}

#[test]
fn rotg_gives_rotations_at_the_ends_of_the_range() {
    let (z, root) = (Complex64::new, std::f64::consts::FRAC_1_SQRT_2);
    for call in calls(Rotg) {
        let (least, most) = match call.precision.real() {
            Precision::Single => (f32::from_bits(1).into(), f32::MAX.into()),
            _ => (f64::from_bits(1), f64::MAX),
        };
        // a and b, then r, z, c and s.
        let rows = match call.precision.is_complex() {
            true => [
                [z(least, least), ONE, z(root, root), ONE, ZERO, z(root, root)],
                [z(most, most) * 0.75, ONE, z(most, most) * 0.75, ONE, ONE, ZERO],
            ],
            false => [(least, least), (most, f64::INFINITY)]
                .map(|(both, length)| [both, both, length, 1.0 / root, root, root].map(Into::into)),
        };
        for [a, b, r, z, c, s] in rows {
            let outputs = [(A, 0, r), (B, 0, z), (C, 0, c), (Result, 0, s)];
            check_numbers(call, &[(A, a), (B, b)], &outputs);
        }
    }
}

#[test]
fn rotmg_gives_netlibs_rotations() {
    let (unset, big) = (f64::NAN, 2f64.powi(30));
    // d1, d2, x1 and y1; the new d1, d2 and x1; the form and the matrix.
    let rows = [
        ([1.0, 1.0, 2.0, 1.0], [0.8, 0.8, 2.5], [0.0, unset, -0.5, 0.5, unset]),
        ([1.0, 2.0, 1.0, 1.0], [4.0 / 3.0, 2.0 / 3.0, 1.5], [1.0, 0.5, unset, unset, 1.0]),
        ([1.0, 2.0, 3.0, 0.0], [1.0, 2.0, 3.0], [-2.0, unset, unset, unset, unset]),
        ([-1.0, 2.0, 3.0, 4.0], [0.0; 3], [-1.0, 0.0, 0.0, 0.0, 0.0]),
        ([big, big, 2.0, 1.0], [51.2, 51.2, 10240.0], [-1.0, 4096.0, -2048.0, 2048.0, 4096.0]),
    ];
    for (call, (inputs, weights, matrix)) in
        calls(Rotmg).into_iter().flat_map(|call| rows.map(|row| (call, row)))
    {
        let inputs: Vec<_> = [A, B, X, Y].into_iter().zip(inputs.map(Into::into)).collect();
        let weights =
            [A, B, X].into_iter().zip(weights).map(|(slot, value)| (slot, 0, value.into()));
        let matrix = (0..).zip(matrix).map(|(place, value)| (Result, place, value.into()));
        check_numbers(call, &inputs, &weights.chain(matrix).collect::<Vec<_>>());
    }
}
