//! The checks of arguments, and the safe interface.

use warpwright_blas::Routine::*;
use warpwright_blas::Slot::{A, C, X, Y};
use warpwright_blas::{
    Argument, BadArgument, Call, Error, Fault, Operands, Order, Precision, Room, Routine, Transpose,
};
use warpwright_ir::{Constant, HostArray, Scalar};
use warpwright_runtime::DeviceArray;

use crate::support::{blas, padded, stepping};

fn double(routine: Routine) -> Call {
    Call::new(routine, Precision::Double)
}

fn position(call: Call) -> Option<usize> {
    call.routine.position(call.check().err()?.argument)
}

#[test]
fn names_and_precisions_are_netlibs() {
    assert_eq!(Routine::all_named().count(), 150);
    for (name, routine, precision) in Routine::all_named() {
        assert_eq!(Routine::from_name(&name).unwrap(), (routine, precision));
    }
    for (&routine, precision) in
        Routine::ALL.iter().flat_map(|it| Precision::ALL.map(|precision| (it, precision)))
    {
        assert_eq!(
            Call::new(routine, precision).check().is_ok(),
            routine.name(precision).is_some()
        );
    }
    assert_eq!(Routine::from_name("DZNRM2").unwrap(), (Nrm2, Precision::ComplexDouble));
    assert!(Routine::from_name("sgem").unwrap_err().to_string().contains("did you mean"));
}

#[test]
fn the_first_bad_argument_has_netlibs_position() {
    let gemm = padded(Call { m: 2, n: 3, k: 4, ..double(Gemm) }, 0);
    assert_eq!(position(gemm), None);
    assert_eq!(position(Call { n: -1, k: -1, ..gemm }), Some(4));
    assert_eq!(position(Call { transa: Transpose::Plain, ..gemm }), Some(8));
    assert_eq!(position(Call { order: Order::RowMajor, k: 2, ..gemm }), Some(13));
    assert_eq!(position(padded(double(Gemm), -1)), Some(8));
    assert_eq!(position(stepping(Call { m: 2, ..double(Gemv) }, [0, 0])), Some(6));
    assert_eq!(position(stepping(Call { m: 2, ..double(Ger) }, [1, 0])), Some(7));
    assert_eq!(position(Call { kl: 1, ..double(Gbmv) }), Some(8));
    assert_eq!(
        position(Call { transa: Transpose::Plain, ..Call::new(Herk, Precision::ComplexSingle) }),
        Some(2)
    );
    assert_eq!(position(stepping(Call { n: -1, ..double(Axpy) }, [0, 0])), None);
}

#[test]
fn a_buffer_may_fit_exactly() {
    let mut call = stepping(padded(Call { m: 3, n: 2, ..double(Gemv) }, 2), [-4, 1]);
    for (slot, offset, elements) in [(A, 1, 9), (X, 2, 7), (Y, 0, 3)] {
        (call[slot].offset, call[slot].room) = (offset, Room::Bytes(8 * elements - 1));
        assert_eq!(
            call.check(),
            Err(BadArgument { argument: Argument::Data(slot), fault: Fault::PastEnd })
        );
        call[slot].room = Room::Bytes(8 * elements);
        assert_eq!(call.check(), Ok(()));
    }
    call.a.stride = i64::MAX;
    call.a.offset = u64::MAX;
    assert_eq!(call.check().unwrap_err().fault, Fault::PastEnd);
}

#[test]
fn the_outputs_of_a_batch_must_lie_apart() {
    let fault = |ldc, distance| {
        let mut call = padded(Call { m: 2, n: 3, k: 1, batch: 4, ..double(GemmBatched) }, 0);
        (call[C].stride, call[C].batch_stride) = (ldc, distance);
        call.check().err().map(|bad| bad.fault)
    };
    assert_eq!([fault(2, 6), fault(8, 2)], [None; 2]);
    assert_eq!([fault(2, 5), fault(7, 2), fault(2, 0)], [Some(Fault::Overlapping); 3]);
}

#[test]
fn the_safe_interface_refuses_unfit_memory() {
    let (call, x, mut y) = (Call { n: 2, ..double(Axpy) }, [1.0, 2.0], [5.0, 6.0]);
    let refusal = |operands| blas().run(&call, operands).unwrap_err().to_string();
    assert_eq!(refusal(Operands::new().dense(X, &x[..])), "`y` is missing");
    assert_eq!(
        refusal(Operands::new().dense(Y, &x[..])),
        "`y` is an output: borrow it with `&mut`"
    );
    assert_eq!(refusal(Operands::new().dense(A, &x[..])), "`a` is no operand of `daxpy`");
    assert_eq!(
        refusal(Operands::new().dense(X, &[1_f32][..])),
        "`x` holds float32, but `daxpy` takes float64"
    );
    let short = blas().run(&call, Operands::new().strided(X, &x[..], 2).dense(Y, &mut y[..]));
    assert!(matches!(short, Err(Error::Argument(BadArgument { fault: Fault::PastEnd, .. }))));
    assert_eq!(y, [5.0, 6.0]);
}

#[test]
fn device_arrays_stay_on_their_device() {
    let multiples =
        |of: f64| HostArray::from_fn(Scalar::Float64, &[100], |i| Constant::from(of * i as f64));
    let [x, mut y] =
        [1.0, 2.0].map(|of| DeviceArray::from_host(blas().device(), &multiples(of)).unwrap());
    let call = Call { n: 100, alpha: 3.0.into(), ..double(Axpy) };
    blas().run(&call, Operands::new().dense(X, &x).dense(Y, &mut y)).unwrap();
    assert_eq!(y.to_host().unwrap(), multiples(5.0));
}

#[test]
fn threads_share_a_new_blas() {
    let shared = warpwright_blas::Blas::new(blas().device().clone());
    let work = |factor: f64| {
        let (x, mut y) = ([1.0; 100], [0.0; 100]);
        let call = Call { n: 100, alpha: factor.into(), ..double(Axpy) };
        (0..50).for_each(|_| {
            shared.run(&call, Operands::new().dense(X, &x[..]).dense(Y, &mut y[..])).unwrap()
        });
        assert_eq!(y, [50.0 * factor; 100]);
    };
    std::thread::scope(|scope| {
        (1..5).for_each(|factor| _ = scope.spawn(move || work(factor.into())))
    });
}

/// Few memory pages of these operands are ever touched.
#[test]
fn strides_may_pass_32_bits() {
    let stride = (1 << 31) + 5;
    let (mut a, x, mut y) = (vec![0.0_f32; stride + 40], [1.0_f32, 10.0], [0.0_f32; 40]);
    (0..40).for_each(|i| (a[i], a[stride + i]) = (i as f32, 1.0));
    let call = Call { m: 40, n: 2, ..Call::new(Routine::Gemv, Precision::Single) };
    let operands = Operands::new().strided(A, &a[..], stride as i64).dense(X, &x[..]);
    warpwright_blas::Blas::open("cpu").unwrap().run(&call, operands.dense(Y, &mut y[..])).unwrap();
    assert_eq!(y, std::array::from_fn(|i| i as f32 + 10.0));
}
