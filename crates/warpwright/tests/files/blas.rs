//! `warpwright blas`, run as a program.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

type Test = fn(&Path);

pub fn trials() -> impl Iterator<Item = Trial> {
    let tests: [(&str, Test); 3] = [
        ("explain_shows_kernels_steps_and_source", explain_shows_kernels_steps_and_source),
        ("bad_calls_are_named", bad_calls_are_named),
        ("tuning_serves_calls_of_about_those_sizes", tuning_serves_calls_of_about_those_sizes),
    ];
    tests.into_iter().map(|(name, test)| {
        Trial::test(format!("blas::{name}"), move || {
            test(tempfile::tempdir()?.path());
            Ok(())
        })
    })
}

/// Asserts the exit status, and returns all that was printed.
#[track_caller]
fn blas(store: &Path, arguments: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpwright"));
    command.arg("blas").args(arguments.split(' ')).env("WARPWRIGHT_TUNING_DIR", store);
    let output = command.env_remove("WARPWRIGHT_BLAS_DEVICE").output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

fn explain_shows_kernels_steps_and_source(store: &Path) {
    let printed =
        blas(store, "explain sgemv 4096 2048 transa=T incx=-2 --machine h100 --source", 0);
    let call = "sgemv transa=t m=4096 n=2048 alpha=1 lda=4096 incx=-2 beta=0 incy=1\non NVIDIA H100 (CUDA)";
    for part in [
        call,
        "kernel smv_transposed_huge",
        "runners-up",
        "split_iname(",
        "groups of",
        "__global__",
    ] {
        assert!(printed.contains(part), "{part} is not in {printed}");
    }
    assert!(blas(store, "explain daxpy 9 alpha=0", 0).contains("No kernel runs"));
    assert!(blas(store, "explain isamax 9 index=narrow", 0).contains("narrow"));
    assert!(blas(store, "explain drotg --json", 0).contains("\"name\": \"drotg_scalar\""));
}

fn bad_calls_are_named(store: &Path) {
    let refusals = [
        ("sgem 1 1 1", "did you mean"),
        ("sgemm 4 4", "takes the sizes [m n k]"),
        ("sgemv 4 -4", "`n` must not be negative"),
        ("sgemv 4 4 lda=3", "`lda` must be at least"),
        ("sgemv 4 4 uplo=l", "uplo"),
        ("sgemv 4 4 m=5", "`m` is given twice"),
        ("ssymm 4000000000000 1", "`a` would take more than"),
        ("dtbsv 1000000000 100 transa=t --machine h100", "launches"),
        ("strsv 4 diag=x", "`diag` must be nonunit or unit"),
    ];
    for (call, complaint) in refusals {
        let printed = blas(store, &format!("explain {call}"), 1);
        assert!(printed.contains(complaint), "{printed}");
    }
}

fn tuning_serves_calls_of_about_those_sizes(store: &Path) {
    let is_tuned =
        |n: u32| blas(store, &format!("explain dtpmv {n} transa=t"), 0).contains("tuned to");
    assert!(!is_tuned(60));
    let printed = blas(store, "tune dtpmv 60 transa=t --budget 1", 0);
    assert!(printed.contains("dmv_transposed_band_medium: "), "{printed}");
    assert_eq!([is_tuned(60), is_tuned(70), is_tuned(120)], [true, true, false]);
}
