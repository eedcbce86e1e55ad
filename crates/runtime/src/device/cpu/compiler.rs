//! Runs the C compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::device::source::setting;
use crate::device::{DeviceError, DeviceResult, Source};

/// Allows all instructions of this processor.
pub(super) const NATIVE: &str = if cfg!(any(target_arch = "x86_64", target_arch = "x86")) {
    "-march=native"
} else {
    "-mcpu=native"
};

/// No fast-math: values are IEEE's, but for fused multiply-add.
const FLAGS: &[&str] = &[
    "-O3",
    NATIVE,
    "-fopenmp-simd",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-Werror=implicit-function-declaration",
];

/// gcc 12 can leave an array below the stack pointer unaligned, and then clear it with aligned stores.
const STACK_FLAGS: &[&str] = if cfg!(target_arch = "x86_64") { &["-mno-red-zone"] } else { &[] };

const ISPC_FLAGS: &[&str] = &["-O2", "--pic", "--addressing=64", "--woff"];

/// `-Bsymbolic` keeps a kernel that is named like a function of the process from being replaced by it.
const LIBRARY_FLAGS: &[&str] = if cfg!(target_os = "macos") {
    &["-shared", "-fPIC"]
} else {
    &["-shared", "-fPIC", "-Wl,-Bsymbolic"]
};

/// The first gcc that is right when it puts conditional loads of neighbouring elements in one vector.
/// Earlier ones reuse the first vector's mask for the rest, and drop permutations.
const FIRST_GCC_TO_GROUP_MASKED_LOADS: u32 = 14;
/// Up to so many bytes of C, the vectorizer's whole report costs less than the chance of a second build.
const SHORT_CODE: usize = 16 << 10;
/// Keeps branches in loops, so that no load is masked.
const NO_MASKED_LOADS: &str = "-fno-tree-loop-if-convert";

/// A C compiler that takes gcc's options, or ISPC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    /// The program and its leading arguments. By default `$CC`, or else `cc`.
    pub command: Vec<String>,
    /// Options that go before the source file.
    pub flags: Vec<String>,
    /// Options that go after the source file.
    pub libraries: Vec<String>,
    /// The source file's extension.
    pub extension: String,
}

impl Default for Compiler {
    fn default() -> Self {
        Self {
            command: setting("CC")
                .and_then(|words| shlex::split(&words))
                .unwrap_or_else(|| vec!["cc".into()]),
            flags: FLAGS.iter().chain(STACK_FLAGS).map(|&flag| flag.into()).collect(),
            libraries: vec!["-lm".into()],
            extension: "c".into(),
        }
    }
}

impl Compiler {
    /// `$ISPC`, or else `ispc`. The C compiler links what it makes.
    pub fn ispc() -> Self {
        Self {
            command: setting("ISPC")
                .and_then(|words| shlex::split(&words))
                .unwrap_or_else(|| vec!["ispc".into()]),
            flags: ISPC_FLAGS.iter().map(|&flag| flag.into()).collect(),
            libraries: Vec::new(),
            extension: "ispc".into(),
        }
    }

    pub(super) fn is_ispc(&self) -> bool {
        self.extension == "ispc"
    }

    /// What the compiler says of its version, then which file it is.
    pub(super) fn identity(&self) -> DeviceResult<String> {
        let program = self.program()?;
        let printed = self.start()?.arg("--version").output().map_err(self.cannot_run())?;
        let version = String::from_utf8_lossy(&printed.stdout);
        let file = fs::metadata(&program)
            .and_then(|file| Ok((fs::canonicalize(&program)?, file.len(), file.modified()?)));
        Ok(format!(
            "{version}\n{:?} {LIBRARY_FLAGS:?} {NO_MASKED_LOADS} {} {:?}",
            self.command,
            self.extension,
            file.ok()
        ))
    }

    /// Builds a shared library, and returns its bytes. `identity` starts with the compiler's.
    pub(super) fn compile(&self, source: &Source, identity: &str) -> DeviceResult<Vec<u8>> {
        in_temporary_folder(|folder| {
            let stem = source.file_stem();
            let (input, output) =
                (folder.join(format!("{stem}.{}", self.extension)), folder.join("kernel.so"));
            fs::write(&input, &source.text)
                .map_err(DeviceError::during(format!("write `{}`", input.display())))?;
            if self.is_ispc() {
                let (object, linker) = (folder.join("kernel.o"), Self::default());
                self.run(source, [&input, &object], &[], &source.options)?;
                linker.run(source, [&object, &output], LIBRARY_FLAGS, &[])?;
            } else if gcc_release(identity)
                .is_some_and(|release| release < FIRST_GCC_TO_GROUP_MASKED_LOADS)
            {
                self.run_without_grouped_masks(source, [&input, &output])?;
            } else {
                self.run(source, [&input, &output], LIBRARY_FLAGS, &source.options)?;
            }
            fs::read(output).map_err(DeviceError::during("read the compiler's output"))
        })
    }

    /// Builds with gcc, and again without masked loads if its reports show that it grouped some.
    /// Long code makes the telling report large, so there a short one must first show two masked loads.
    fn run_without_grouped_masks(&self, source: &Source, files: [&Path; 2]) -> DeviceResult<()> {
        let build = |flag: &str| {
            self.run(source, files, &[LIBRARY_FLAGS, &[flag]].concat(), &source.options)
        };
        let masked_loads = |report: &str, context: &str| -> DeviceResult<usize> {
            let path = files[0].with_file_name(format!("{report}.txt"));
            build(&format!("-f{report}={}", path.display()))?;
            // There is no report on code without loops.
            let text = fs::read(path).unwrap_or_default();
            let is_one = |line: &&str| line.contains(".MASK_LOAD") && line.contains(context);
            Ok(String::from_utf8_lossy(&text).lines().filter(is_one).count())
        };
        if (source.text.len() <= SHORT_CODE || masked_loads("dump-tree-ifcvt", "")? > 1)
            && masked_loads("opt-info-vec-note-internals", "vectorizing SLP node")? > 0
        {
            build(NO_MASKED_LOADS)?;
        }
        Ok(())
    }

    /// Makes `output` from `input`, which lie in one temporary folder.
    fn run(
        &self,
        source: &Source,
        [input, output]: [&Path; 2],
        flags: &[&str],
        options: &[String],
    ) -> DeviceResult<()> {
        let folder = input.parent().unwrap_or(input);
        let mut command = self.start()?;
        command.args(&self.flags).args(flags).arg(input).arg("-o").arg(output);
        let ran = command.args(options).args(&self.libraries).env("TMPDIR", folder).output();
        let ran = ran.map_err(self.cannot_run())?;
        if ran.status.success() {
            return Ok(());
        }
        let log = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let log = format!("{}({})", log.replace(&format!("{}/", folder.display()), ""), ran.status);
        let words = [&self.command[..], &self.flags, options, &self.libraries].concat();
        Err(source.build_error(format!("`{}`", words.join(" ")), &log))
    }

    fn start(&self) -> DeviceResult<Command> {
        let mut command = Command::new(self.program()?);
        command.args(&self.command[1..]).stdin(Stdio::null());
        Ok(command)
    }

    fn program(&self) -> DeviceResult<PathBuf> {
        let name = self.command.first().map_or("", String::as_str);
        let folders = if name.contains('/') {
            Default::default()
        } else {
            env::var_os("PATH").unwrap_or_default()
        };
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file()).ok_or_else(|| {
            DeviceError::Unavailable(if self.is_ispc() {
                format!("the compiler `{name}` was not found: install ISPC, or set ISPC to its path")
            } else {
                format!("the C compiler `{name}` was not found: install gcc or clang, or set CC to a compiler")
            })
        })
    }

    fn cannot_run(&self) -> impl FnOnce(std::io::Error) -> DeviceError {
        DeviceError::during(format!("run the C compiler `{}`", self.command.join(" ")))
    }
}

/// The major version, if `version` is what gcc prints: `cc (Debian 12.2.0-14) 12.2.0`, and its notice.
fn gcc_release(version: &str) -> Option<u32> {
    let (_, number) = version.split_once(") ").filter(|_| version.contains("Free Software"))?;
    number.split('.').next()?.parse().ok()
}

/// Runs `action` in a new private folder. If the usual place is full, read-only or not executable, tries another.
pub(super) fn in_temporary_folder<T>(action: impl Fn(&Path) -> DeviceResult<T>) -> DeviceResult<T> {
    let attempt = |place: &Path| {
        let folder =
            tempfile::Builder::new().prefix("warpwright-").rand_bytes(12).tempdir_in(place);
        action(
            folder
                .map_err(DeviceError::during(format!("make a folder in `{}`", place.display())))?
                .path(),
        )
    };
    attempt(&env::temp_dir()).or_else(|first| match &first {
        DeviceError::Build { log, .. }
            if !log.contains("No space left") && !log.contains("failed to map") =>
        {
            Err(first)
        }
        _ => attempt(Path::new("/dev/shm")).map_err(|_| first),
    })
}
