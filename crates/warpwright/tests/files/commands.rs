//! The command line, run as a program.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use warpwright::{KernelFile, Target, generate_code};

const TWICE: &str = r#"name = "twice"
domains = ["{[i]: 0 <= i < n}"]
body = "y[i] = 2*x[i]"
dtypes = { x = "int32" }
assumptions = "n mod 8 = 0"
sizes = { n = 800 }
steps = [{ split_iname = { iname = "i", inner_length = 8, outer_tag = "g.0", inner_tag = "l.0" } }]
"#;

type Test = fn(&Path);

pub fn trials() -> impl Iterator<Item = Trial> {
    let tests: [(&str, Test); 9] = [
        ("examples_run", examples_run),
        (
            "run_checks_a_size_that_the_assumptions_allow",
            run_checks_a_size_that_the_assumptions_allow,
        ),
        ("saved_outputs_serve_as_inputs", saved_outputs_serve_as_inputs),
        ("explain_has_three_forms", explain_has_three_forms),
        ("a_missing_size_is_named", a_missing_size_is_named),
        ("files_from_windows_are_read", files_from_windows_are_read),
        ("mistakes_have_their_own_status", mistakes_have_their_own_status),
        ("devices_start_with_the_cpu", devices_start_with_the_cpu),
        ("emitted_c_runs_alone", emitted_c_runs_alone),
    ];
    tests.into_iter().map(|(name, test)| {
        Trial::test(format!("command::{name}"), move || {
            let folder = tempfile::tempdir()?;
            fs::write(folder.path().join("twice.toml"), TWICE)?;
            test(folder.path());
            Ok(())
        })
    })
}

/// Asserts the exit status, and returns all that was printed.
#[track_caller]
fn warpwright(folder: &Path, arguments: &[&str], status: i32) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_warpwright"))
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

fn examples_run(folder: &Path) {
    for path in crate::files_in("../../examples") {
        let sizes = KernelFile::read(&path)
            .unwrap()
            .sizes
            .into_keys()
            .map(|name| format!("--set={name}=9"))
            .collect::<Vec<_>>();
        let arguments =
            ["run", path.to_str().unwrap()].into_iter().chain(sizes.iter().map(String::as_str));
        let printed = warpwright(folder, &arguments.collect::<Vec<_>>(), 0);
        assert!(
            printed.contains("agrees with the interpreter") && printed.contains("GFLOP/s"),
            "{printed}"
        );
    }
}

fn run_checks_a_size_that_the_assumptions_allow(folder: &Path) {
    let printed = warpwright(folder, &["run", "twice.toml"], 0);
    assert!(
        printed.contains("twice at n = 800")
            && printed.contains("agrees with the interpreter at n = 40"),
        "{printed}"
    );
}

fn explain_has_three_forms(folder: &Path) {
    let text = warpwright(folder, &["explain", "twice.toml"], 0);
    assert!(text.contains("parallel i_outer (g.0) × 100") && text.contains("6.4 kB"), "{text}");
    let json =
        warpwright(folder, &["explain", "twice.toml", "--set", "n=16", "--format", "json"], 0);
    assert!(json.contains("\"global_bytes\": {\n    \"value\": 128,"), "{json}");
    warpwright(folder, &["explain", "twice.toml", "--output", "twice.html"], 0);
    assert!(fs::read_to_string(folder.join("twice.html")).unwrap().starts_with("<!DOCTYPE html>"));

    fs::write(folder.join("open.toml"), TWICE.replace("sizes = { n = 800 }", "")).unwrap();
    let refusal = warpwright(folder, &["explain", "open.toml"], 1);
    assert!(refusal.contains("the size `n`") && refusal.contains("--set"), "{refusal}");
}

fn saved_outputs_serve_as_inputs(folder: &Path) {
    warpwright(folder, &["run", "twice.toml", "--set", "n=16", "--save", "first"], 0);
    let printed = warpwright(
        folder,
        &["run", "twice.toml", "--input", "x=first/y.npy", "--save", "second"],
        0,
    );
    assert!(printed.contains("twice at n = 16"), "{printed}");
    let numbers = |path: &str| {
        let bytes = fs::read(folder.join(path)).unwrap();
        bytes[bytes.len() - 64..]
            .as_chunks()
            .0
            .iter()
            .map(|word| i32::from_le_bytes(*word))
            .collect::<Vec<_>>()
    };
    assert!(numbers("first/y.npy").iter().any(|&number| number != 0));
    assert_eq!(
        numbers("second/y.npy"),
        numbers("first/y.npy").iter().map(|number| 2 * number).collect::<Vec<_>>()
    );
}

fn a_missing_size_is_named(folder: &Path) {
    fs::write(folder.join("twice.toml"), TWICE.replace("sizes = { n = 800 }", "")).unwrap();
    let printed = warpwright(folder, &["run", "twice.toml"], 1);
    assert!(printed.contains("`n`") && printed.contains("--set"), "{printed}");
}

fn files_from_windows_are_read(folder: &Path) {
    fs::write(folder.join("windows.toml"), format!("\u{feff}{}", TWICE.replace('\n', "\r\n")))
        .unwrap();
    assert_eq!(
        warpwright(folder, &["emit", "windows.toml"], 0),
        warpwright(folder, &["emit", "twice.toml"], 0)
    );
}

fn mistakes_have_their_own_status(folder: &Path) {
    assert!(warpwright(folder, &["emit", "twice.toml", "--target", "metal"], 2).contains("opencl"));
    assert!(warpwright(folder, &["emit", "absent.toml"], 1).contains("cannot read `absent.toml`"));
    assert!(
        warpwright(folder, &["run", "twice.toml", "--device", "abacus"], 1)
            .contains("no device called `abacus`")
    );
    assert!(
        warpwright(folder, &["run", "twice.toml", "--input", "x=twice.toml"], 1)
            .contains("not a .npy file")
    );
    assert!(
        warpwright(folder, &["run", "twice.toml", "--set", "n=2.5"], 1)
            .contains("`n` must be int32, but is 2.5")
    );
}

fn devices_start_with_the_cpu(folder: &Path) {
    assert!(warpwright(folder, &["devices"], 0).starts_with("cpu:0"));
}

/// The kernel has two launches, a global temporary and local memory.
fn emitted_c_runs_alone(folder: &Path) {
    let file = KernelFile::parse("sum", include_str!("../kernels/two_stage_sum.toml")).unwrap();
    let caller = "int main(void) {
        static double x[5000], total;
        for (int i = 0; i < 5000; ++i) x[i] = i;
        two_stage_sum(x, &total, 5000);
        return total != 12497500;
    }";
    fs::write(
        folder.join("sum.c"),
        generate_code(&file.transformed().unwrap(), Target::C).unwrap().source() + caller,
    )
    .unwrap();
    assert!(
        Command::new("cc")
            .args(["sum.c", "-o", "sum"])
            .current_dir(folder)
            .status()
            .unwrap()
            .success()
    );
    assert!(Command::new(folder.join("sum")).status().unwrap().success());
}
