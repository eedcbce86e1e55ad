//! `einsum` from Rust. Python's tests compare it with numpy's.

use warpwright_ir::{Constant, HostArray, Scalar};
use warpwright_runtime::open_device;
use warpwright_tune::{Einsum, einsum};

fn array(shape: &[usize], values: &[i64]) -> HostArray {
    HostArray::from_fn(Scalar::Int32, shape, |position| Constant::Int(values[position]))
}

#[test]
fn diagonals_and_chains_of_host_arrays() {
    let cpu = open_device("cpu").unwrap();
    let (a, x) = (array(&[2, 2], &[1, 2, 3, 4]), array(&[2], &[1, 10]));
    assert_eq!(einsum("ii", &[&a], &cpu).unwrap(), array(&[], &[5]));
    assert_eq!(einsum("ij->ji", &[&a], &cpu).unwrap(), array(&[2, 2], &[1, 3, 2, 4]));
    assert_eq!(einsum("ij,jk,k", &[&a, &a, &x], &cpu).unwrap(), array(&[2], &[107, 235]));

    let (ones, long) = (array(&[60, 60], &[1; 3600]), array(&[60], &[1; 60]));
    let chain = Einsum::new("ij,jk,k", &[&ones, &ones, &long], &cpu).unwrap();
    assert_eq!(chain.run(&[&ones, &ones, &long]).unwrap(), array(&[60], &[3600; 60]));
    assert!(chain.run(&[&a, &a, &x]).unwrap_err().message().contains("differ in type or shape"));
}

#[test]
fn an_array_that_is_shorter_than_its_shape_is_refused() {
    let short = HostArray { shape: vec![3, 3], ..array(&[2, 2], &[1, 2, 3, 4]) };
    let error = einsum("ii", &[&short], &open_device("cpu").unwrap()).unwrap_err();
    assert!(error.message().contains("does not lie within its array"), "{error}");
}
