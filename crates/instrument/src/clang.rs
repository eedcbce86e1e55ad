//! Finds clang, and has it turn OpenCL C into LLVM text.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, thread};

use crate::counts::tallies;
use crate::llvm::{Function, Module};
use crate::translate::PRELUDE;
use crate::{Counts, Error, Instrumented, Result, Source, choose_kernel};

/// In order of preference. Version 15 comes first because its typed pointers give Oclgrind's counts.
const NAMES: [&str; 8] =
    ["clang-15", "clang-19", "clang-14", "clang-16", "clang-17", "clang-18", "clang-20", "clang"];

const OPTIONS: &str = "-x cl -cl-std=CL1.2 -target spir64 -O0 -g -fdebug-compilation-dir=. -w \
    -cl-kernel-arg-info -fgnu89-inline -fno-builtin -fno-discard-value-names \
    -D__OPENCL_VERSION__=120 -emit-llvm -S -o - -";

/// What nearly all devices have. Left alone, clang would take every `#ifdef cl_…` branch.
const COMMON_EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp64,+cl_khr_byte_addressable_store,\
    +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
    +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,\
    +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics";

/// An installed clang.
#[derive(Clone, Debug)]
pub struct Clang(PathBuf);

/// A source as LLVM text.
pub struct Compiled<'s> {
    source: &'s Source,
    text: String,
}

impl Clang {
    /// The program that `WARPWRIGHT_CLANG` names, or else the best on the `PATH`.
    pub fn find() -> Result<Clang> {
        match env::var_os("WARPWRIGHT_CLANG").filter(|name| !name.is_empty()) {
            Some(name) => Clang::named(Path::new(&name)).ok_or_else(|| {
                Error::NoClang(format!(
                    "WARPWRIGHT_CLANG names `{}`, which was not found: install clang 15 or 19 \
                     (`apt install clang-15`), and name that",
                    name.display()
                ))
            }),
            None => NAMES.iter().find_map(|name| Clang::named(Path::new(name))).ok_or_else(|| {
                Error::NoClang(
                    "instrumenting a kernel needs clang: install version 15 or 19 (`apt install \
                     clang-15`), or name one in WARPWRIGHT_CLANG. A file that was instrumented on \
                     another machine needs none"
                        .into(),
                )
            }),
        }
    }

    /// The program with this path, or with this name on the `PATH`.
    pub fn named(name: &Path) -> Option<Clang> {
        if name.components().count() > 1 {
            return name.is_file().then(|| Clang(name.into()));
        }
        let folders = env::var_os("PATH")?;
        env::split_paths(&folders).map(|it| it.join(name)).find(|path| path.is_file()).map(Clang)
    }

    /// Changes with the program, its options and our support code. Asking clang for its version
    /// would take 20 ms.
    pub fn identity(&self) -> String {
        let file = fs::metadata(&self.0).map(|found| (found.len(), found.modified().ok()));
        format!("{:?} {:?} {OPTIONS} {PRELUDE}", fs::canonicalize(&self.0).ok(), file.ok())
    }

    /// Compiles without optimization. Rarer extensions are on only if the source needs them.
    pub fn compile<'s>(&self, source: &'s Source) -> Result<Compiled<'s>> {
        let mut output = self.run(source, COMMON_EXTENSIONS)?;
        if !output.status.success() {
            output = self.run(source, "-cl-ext=+all")?;
        }
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            let silent = || format!("`{}` failed ({})", self.0.display(), output.status);
            let message = Some(message.trim_end().to_owned()).filter(|it| !it.is_empty());
            return Err(Error::Compile(message.unwrap_or_else(silent)));
        }
        Ok(Compiled { source, text: String::from_utf8_lossy(&output.stdout).into_owned() })
    }

    fn run(&self, source: &Source, extensions: &str) -> Result<Output> {
        let failed = |error| Error::NoClang(format!("cannot run `{}`: {error}", self.0.display()));
        let mut command = Command::new(&self.0);
        command.args(["-Xclang", extensions]).args(OPTIONS.split_whitespace());
        for folder in &source.open_includes {
            command.arg("-I").arg(folder);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failed)?;
        let input = child.stdin.take();
        thread::scope(|scope| {
            // If clang stops reading, its status and message tell why.
            scope.spawn(|| input.map(|mut input| input.write_all(source.text.as_bytes())));
            child.wait_with_output().map_err(failed)
        })
    }
}

impl Compiled<'_> {
    /// The names of the kernels, in order.
    pub fn kernels(&self) -> Vec<String> {
        Module::new(&self.text).kernels()
    }

    /// The instructions of a kernel and of the functions that it calls, each counted once.
    pub fn static_counts(&self, kernel: Option<&str>) -> Result<Counts> {
        let (module, mut counts) = (Module::new(&self.text), Counts::default());
        for function in self.reached(&module, kernel)? {
            for (_, opcode) in function.blocks.iter().flat_map(|it| tallies(&function, it)) {
                counts.0[opcode?] += 1;
            }
        }
        Ok(counts)
    }

    /// Rewrites one kernel, which need not be named if it is the only one.
    pub fn instrument(&self, kernel: Option<&str>) -> Result<Instrumented> {
        let module = Module::new(&self.text);
        Instrumented::new(self.source, &module, &self.reached(&module, kernel)?)
    }

    fn reached<'t>(&self, module: &Module<'t>, kernel: Option<&str>) -> Result<Vec<Function<'t>>> {
        let names = module.kernels();
        module.reached_from(choose_kernel(self.source.name(), &names, kernel)?)
    }
}
