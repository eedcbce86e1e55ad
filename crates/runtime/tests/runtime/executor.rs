//! The safe interface, on each device that this machine has.

use warpwright_ir::{
    AxisTag, Constant, ErrorKind, Expr, HostArray, Kernel, Name, Order, Preamble, Scalar, Shape,
};
use warpwright_runtime::{Arguments, DeviceArray, Executor, open_device};

use crate::devices;

fn kernel(domain: &str, body: &str) -> Kernel {
    warpwright_front::kernel(&[domain], body).unwrap()
}

fn executors(kernel: &Kernel) -> impl Iterator<Item = Executor> {
    devices().map(|device| Executor::new(&kernel.clone().into(), device).unwrap())
}

fn integers(shape: &[usize], values: &[i64]) -> HostArray {
    HostArray::from_fn(Scalar::Int32, shape, |position| Constant::Int(values[position]))
}

#[test]
fn slices_are_changed_in_place_and_missing_outputs_are_returned() {
    for executor in executors(&kernel("{[i]: 0 <= i < n}", "y[i] = a*x[i]")) {
        let (x, mut y) = ([1, 2, 3], [0; 3]);
        let inputs = || Arguments::new().value("a", 2).slice("x", &x, &[3]);
        assert!(executor.run(inputs().slice_mut("y", &mut y, &[3])).unwrap().is_empty());
        assert_eq!(y, [2, 4, 6]);
        assert_eq!(executor.run(inputs()).unwrap()[&Name::new("y")], integers(&[3], &[2, 4, 6]));
    }
}

#[test]
fn the_deepest_expression_needs_no_large_stack() {
    let run = || {
        let depth = warpwright_ir::MAX_DEPTH - 2;
        let body = format!("y[i] = {}x[i]{}", "abs(".repeat(depth), ")".repeat(depth));
        let unit = kernel("{[i]: 0 <= i < n}", &body).into();
        let executor = Executor::new(&unit, open_device("cpu").unwrap()).unwrap();
        executor.run(Arguments::new().slice("x", &[-3], &[1])).unwrap()
    };
    let outputs = std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join();
    assert_eq!(outputs.unwrap()[&Name::new("y")], integers(&[1], &[3]));
}

#[test]
fn a_shared_array_is_never_written() {
    for executor in executors(&kernel("{[i]: 0 <= i < n}", "x[i] = x[i] + 1")) {
        let x = integers(&[2], &[5, 6]);
        assert_eq!(
            executor.run(Arguments::new().array("x", &x)).unwrap()[&Name::new("x")],
            integers(&[2], &[6, 7])
        );
        assert_eq!(x, integers(&[2], &[5, 6]));
    }
}

#[test]
fn host_arrays_are_copied_to_the_declared_layout() {
    let dense = AxisTag::dense(1, Order::C).remove(0);
    let layouts = [
        AxisTag::dense(2, Order::F),
        vec![dense.clone(), AxisTag::Separate],
        vec![dense, AxisTag::Vector],
    ];
    for axes in layouts {
        let mut kernel = kernel("{[i]: 0 <= i < n}", "y[i, 0] = x[i, 2]\ny[i, 2] = x[i, 1]");
        for array in ["x", "y"] {
            kernel.args.get_mut(array.into()).unwrap().axes = Some(axes.clone());
        }
        for executor in executors(&kernel) {
            let outputs =
                executor.run(Arguments::new().slice("x", &[1, 2, 3, 4, 5, 6], &[2, 3])).unwrap();
            assert_eq!(
                outputs[&Name::new("y")],
                integers(&[2, 3], &[3, 0, 2, 6, 0, 5]),
                "{axes:?}"
            );
        }
    }
}

#[test]
fn device_arrays_stay_between_calls() {
    for executor in executors(&kernel("{[i]: 0 <= i < n}", "x[i] = 2*x[i]")) {
        let mut x = DeviceArray::from_host(executor.device(), &integers(&[2], &[1, 3])).unwrap();
        for _ in 0..3 {
            executor.run(Arguments::new().device_mut("x", &mut x)).unwrap();
        }
        assert_eq!(x.to_host().unwrap(), integers(&[2], &[8, 24]));
        assert!(
            executor
                .run(Arguments::new().device("x", &x))
                .unwrap_err()
                .message()
                .contains("`x` is read-only")
        );
    }
}

#[test]
fn a_slice_that_is_shorter_than_its_shape_is_refused() {
    let executor = Executor::new(
        &kernel("{[i]: 0 <= i < n}", "y[i] = x[i]").into(),
        open_device("cpu").unwrap(),
    )
    .unwrap();
    let error = executor.run(Arguments::new().slice("x", &[1.0f32], &[2])).unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::Value);
    assert!(error.to_string().contains("`x`"), "{error}");
}

#[test]
fn a_loop_past_the_index_type_is_refused() {
    let kernel = kernel("{[i]: 0 <= i < 3*n}", "y[0] = max(i, i)");
    let executor = Executor::new(&kernel.into(), open_device("cpu").unwrap()).unwrap();
    let last = executor.run(Arguments::new().value("n", 100_000)).unwrap();
    assert_eq!(last[&Name::new("y")], integers(&[1], &[299_999]));
    let error = executor.run(Arguments::new().value("n", 1 << 30)).unwrap_err();
    assert!(error.to_string().contains("index_dtype"), "{error}");
}

#[test]
fn an_index_from_data_cannot_leave_its_array() {
    let mut kernel = kernel("{[i]: 0 <= i < n}", "y[at[i]] = i {id=scatter}");
    kernel.args.get_mut("y".into()).unwrap().shape = Shape::of([Expr::Int(2)]);
    for executor in executors(&kernel) {
        let mut memory = [9; 4];
        let mut run = |at: [i32; 2]| {
            executor.run(Arguments::new().slice("at", &at, &[2]).slice_mut(
                "y",
                &mut memory[1..3],
                &[2],
            ))
        };
        run([1, 0]).unwrap();
        for outside in [-1, 2, i32::MAX] {
            let error = run([1, outside]).unwrap_err().to_string();
            assert!(
                error.contains(&format!("{outside} is outside 0..2")) && error.contains("scatter"),
                "{error}"
            );
        }
        assert_eq!(memory, [9, 1, 0, 9]);
    }
}

#[test]
fn hand_written_code_needs_the_unsafe_call() {
    let mut kernel = kernel("{[i]: 0 <= i < 2}", "y[i] = i");
    kernel
        .settings
        .preambles
        .push(Preamble { key: "remark".into(), code: "/* anything */".into() });
    let executor = Executor::new(&kernel.into(), open_device("cpu").unwrap()).unwrap();
    assert!(executor.run(Arguments::new()).unwrap_err().to_string().contains("run_unchecked"));
    // SAFETY: the preamble is a comment.
    let outputs = unsafe { executor.run_unchecked(Arguments::new()) }.unwrap();
    assert_eq!(outputs[&Name::new("y")], integers(&[2], &[0, 1]));
}
