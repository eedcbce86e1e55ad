//! Explanations, and that they show what real calls run.

use std::fs;
use std::process::Command;

use warpwright_blas::{Call, Precision, Routine, Transpose, Uplo, explain};
use warpwright_ir::Target;
use warpwright_tune::Machine;

use crate::support::{blas, padded};

fn kernel_names(call: Call, machine: &Machine) -> Vec<String> {
    explain(&padded(call, 0), machine)
        .unwrap()
        .kernels
        .into_iter()
        .map(|kernel| kernel.name)
        .collect()
}

#[test]
fn a_dump_holds_the_source_that_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let mut other_test = Command::new(std::env::current_exe().unwrap());
    other_test.arg("device_arrays_stay_on_their_device").env("WARPWRIGHT_DUMP", folder.path());
    assert!(other_test.output().unwrap().status.success());
    let dumps: Vec<_> = fs::read_dir(folder.path())
        .unwrap()
        .map(|it| fs::read_to_string(it.unwrap().path()).unwrap())
        .collect();

    let call = Call { n: 100, ..Call::new(Routine::Axpy, Precision::Double) };
    let explanation = explain(&call, &Machine::of(&**blas().device())).unwrap();
    let ([dump], [kernel]) = (&dumps[..], &explanation.kernels[..]) else { panic!("{dumps:?}") };
    assert!(
        dump.ends_with(&kernel.source)
            && dump.contains(&kernel.rule)
            && dump.contains(&kernel.choice.chosen.reason)
    );
}

#[test]
fn sizes_choose_a_class_and_not_a_kernel_of_their_own() {
    let names = |m, n| {
        kernel_names(
            Call { m, n, ..Call::new(Routine::Gemv, Precision::Single) },
            &Machine::avx2(4),
        )
    };
    assert_eq!(
        [names(4, 4), names(50, 70), names(77, 31)],
        [["smv_tiny"], ["smv_medium"], ["smv_medium"]]
    );
    assert_eq!([names(999, 1001), names(9, 1 << 20)], [["smv_large"], ["smv_wide"]]);
    assert!(names(0, 9).is_empty());
}

#[test]
fn a_blocked_routine_lists_its_launches_in_order() {
    let call = Call { n: 300, uplo: Uplo::Lower, ..Call::new(Routine::Trsv, Precision::Double) };
    let explanation = explain(&padded(call, 0), &Machine::avx2(1)).unwrap();
    let numbers = explanation
        .kernels
        .iter()
        .map(|kernel| kernel.launches.iter().map(|it| it.number).collect());
    assert_eq!(numbers.collect::<Vec<Vec<_>>>(), [vec![1, 3, 5], vec![2, 4]]);
}

#[test]
fn no_kernel_of_levels_1_and_2_leaves_a_gpu_to_one_lane() {
    let machine = Machine::h100(Target::Cuda);
    let has_vectors = |routine: &&Routine| {
        routine.level() < 3 && !matches!(routine, Routine::Rotg | Routine::Rotmg)
    };
    for &routine in Routine::ALL.iter().filter(has_vectors) {
        let precision = Precision::ALL.into_iter().rfind(|&it| routine.name(it).is_some()).unwrap();
        let n = if routine.level() == 1 { 1 << 22 } else { 2000 };
        let call = Call {
            m: n,
            n,
            k: 40,
            kl: 40,
            ku: 40,
            alpha: 2.0.into(),
            ..Call::new(routine, precision)
        };
        let call = if precision.is_complex() {
            Call { transa: Transpose::Conjugate, ..call }
        } else {
            call
        };
        for kernel in explain(&padded(call, 0), &machine).unwrap().kernels {
            assert!(kernel.launches[0].lanes.iter().product::<i64>() >= 32, "{kernel}");
        }
    }
}

#[test]
fn a_gpu_gets_no_more_groups_than_it_allows() {
    let machine = Machine::h100(Target::Cuda);
    for (routine, [m, n, k]) in [
        (Routine::Gemm, [50_000_000, 64, 64]),
        (Routine::Gemm, [300, 300, 3_000_000]),
        (Routine::Syrk, [0, 1000, 3_000_000]),
    ] {
        let call = Call { m, n, k, ..Call::new(routine, Precision::Single) };
        for kernel in explain(&padded(call, 0), &machine).unwrap().kernels {
            let mut short_axes = kernel.launches.iter().flat_map(|it| &it.groups[1..]);
            assert!(short_axes.all(|&groups| groups <= 65_535), "{kernel}");
        }
    }
}

#[test]
fn a_gpu_has_kernels_for_aligned_operands_and_for_few_terms() {
    let names = |precision, m, k| {
        let call = Call { m, n: 2000, k, ..Call::new(Routine::Gemm, precision) };
        kernel_names(call, &Machine::h100(Target::Cuda))
    };
    assert_eq!(names(Precision::Single, 1000, 64), ["sgemm_aligned_shallow"]);
    assert_eq!(names(Precision::Single, 1001, 64), ["sgemm_shallow"]);
    assert_eq!(names(Precision::ComplexSingle, 1000, 200)[1], "sgemm_aligned_huge");
}
