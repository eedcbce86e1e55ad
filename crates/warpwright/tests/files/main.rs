//! Each file in `tests/kernels` is a test.
//!
//! A file whose name starts with `refused_` must be refused, and its snapshot is the whole diagnostic.
//! Any other runs on each device against the interpreter, and its snapshot is its OpenCL code.

mod blas;
mod commands;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use libtest_mimic::Trial;
use warpwright::interpret::testing::{compare_within, seeded_inputs, tolerance};
use warpwright::runtime::device::cuda::Nvrtc;
use warpwright::runtime::device::{Device, Source};
use warpwright::{
    Diagnostic, Executor, KernelFile, Result, Target, Unit, generate_code, interpret, open_device,
};

/// The CPU, and those of the others that this machine has.
static DEVICES: LazyLock<Vec<Arc<dyn Device>>> = LazyLock::new(|| {
    let others = ["opencl", "cuda", "ispc"].into_iter().filter_map(|name| open_device(name).ok());
    [open_device("cpu").unwrap()].into_iter().chain(others).collect()
});

fn main() -> std::process::ExitCode {
    let files = files_in("tests/kernels").map(|path| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        Trial::test(name.clone(), move || Ok(check_file(&name, &path)?))
    });
    libtest_mimic::run(
        &libtest_mimic::Arguments::from_args(),
        files.chain(commands::trials().chain(blas::trials())).collect(),
    )
    .exit_code()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
}

fn check_file(name: &str, path: &Path) -> Result<()> {
    let file = KernelFile::parse(&format!("{name}.toml"), &std::fs::read_to_string(path).unwrap());
    let code = file.clone().and_then(|file| generate_code(&file.transformed()?, Target::OpenCl));
    let snapshot = if name.starts_with("refused_") {
        code.err().ok_or_else(|| Diagnostic::error("the file is not refused"))?.to_string()
    } else {
        let (file, code) = (file?, code?);
        let unit = file.transformed()?;
        check_results(&file, &unit)?;
        check_builds(&unit)?;
        code.source()
    };
    insta::with_settings!({ snapshot_path => "../kernels/snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, snapshot);
    });
    Ok(())
}

fn check_results(file: &KernelFile, unit: &Unit) -> Result<()> {
    let entry = unit.default_entrypoint()?.name;
    let sizes: Vec<(&str, i64)> =
        file.sizes.iter().map(|(name, &size)| (name.as_str(), size)).collect();
    let inputs = seeded_inputs(&file.unit, entry, &sizes, 1)?;
    let expected = interpret::run(&file.unit, entry, &inputs)?;
    let agrees = |place: &str, outputs: Result<_>| {
        outputs
            .and_then(|outputs| compare_within(&expected, &outputs, tolerance(&inputs)))
            .map_err(|error| error.note(format!("on {place}")))
    };
    agrees("the interpreter, after the steps", interpret::run(unit, entry, &inputs))?;
    DEVICES.iter().try_for_each(|device| {
        agrees(&device.info().to_string(), Executor::new(unit, device.clone())?.run(&inputs))
    })
}

/// The code for use elsewhere compiles: C without a warning, and CUDA without a GPU.
fn check_builds(unit: &Unit) -> Result<()> {
    if let Ok(nvrtc) = Nvrtc::load() {
        nvrtc.compile(&Source::new("kernel", generate_code(unit, Target::Cuda)?.source()), 90)?;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.c"), generate_code(unit, Target::C)?.source())
        .unwrap();
    let flags = [
        "-std=c11",
        "-fopenmp",
        "-Wall",
        "-Wno-unused",
        "-Wno-psabi",
        "-Werror",
        "-fsyntax-only",
        "kernel.c",
    ];
    let built = Command::new("cc").args(flags).current_dir(&folder).output().unwrap();
    if built.status.success() {
        Ok(())
    } else {
        Err(Diagnostic::error(String::from_utf8_lossy(&built.stderr)))
    }
}
