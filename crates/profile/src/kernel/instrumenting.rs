//! From a file to an instrumented kernel, through the cache.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use warpwright_instrument::{
    Clang, Counts, Error, Instrumented, Source, SourceFile, choose_kernel,
};
use warpwright_ir::{Diagnostic, Result};
use warpwright_runtime::device::{forget_files, recall_file, remember_file};

use super::{to_diagnostic, wrong_value};

/// A kernel in a file of OpenCL C, or in one that was instrumented before.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KernelSource {
    /// The file.
    pub file: PathBuf,
    /// The kernel, which needs no name if the file has no other.
    pub kernel: Option<String>,
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Where to look for headers, after the folder of the file that includes them.
    pub include_paths: Vec<PathBuf>,
    /// What to do with the instrumented kernels in the cache.
    pub cache: CacheUse,
}

/// What to do with the instrumented kernels in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheUse {
    /// Take this kernel from there, if its text is the same.
    #[default]
    Use,
    /// Instrument this kernel anew.
    Ignore,
    /// Remove them all first.
    Clear,
}

/// An instrumented kernel, with the file that holds it unless the cache is off.
pub(super) struct Stored {
    pub instrumented: Instrumented,
    pub path: Option<PathBuf>,
}

/// What a file holds.
pub(super) enum Loaded {
    Plain(Source),
    Instrumented(Box<Instrumented>),
}

impl KernelSource {
    /// The instructions of the kernel and of the functions that it calls, each counted once.
    pub fn static_counts(&self) -> Result<Counts> {
        match self.load()? {
            Loaded::Instrumented(instrumented) => Ok(instrumented.static_counts()),
            Loaded::Plain(source) => Clang::find()
                .and_then(|clang| clang.compile(&source)?.static_counts(self.kernel.as_deref()))
                .map_err(to_diagnostic),
        }
    }

    /// Writes a file that can be profiled in place of this one, where there is no clang.
    pub fn save_instrumented(&self, path: &Path) -> Result<()> {
        let stored = self.instrumented(&self.load()?).map_err(to_diagnostic)?;
        self.save(&stored.instrumented, path)
    }

    pub(super) fn load(&self) -> Result<Loaded> {
        if self.cache == CacheUse::Clear {
            forget_files();
        }
        let main = SourceFile::read(&self.file).map_err(to_diagnostic)?;
        let Some(read) = Instrumented::from_file(&main.name, &main.text) else {
            let source = Source::new(main, &self.defines, &self.include_paths);
            return source.map(Loaded::Plain).map_err(to_diagnostic);
        };
        let instrumented = read.map_err(to_diagnostic)?;
        if !self.defines.is_empty() || !self.include_paths.is_empty() {
            let message = format!("`{}` is instrumented, so its macros are settled", main.name);
            return Err(wrong_value(message).help("leave out the defines and include paths"));
        }
        let names = std::slice::from_ref(&instrumented.signature.kernel);
        choose_kernel(&main.name, names, self.kernel.as_deref()).map_err(to_diagnostic)?;
        Ok(Loaded::Instrumented(Box::new(instrumented)))
    }

    pub(super) fn instrumented(&self, loaded: &Loaded) -> Result<Stored, Error> {
        match loaded {
            Loaded::Plain(source) => instrument(source, self.kernel.as_deref(), self.cache),
            Loaded::Instrumented(read) => {
                Ok(Stored { instrumented: (**read).clone(), path: Some(self.file.clone()) })
            }
        }
    }

    pub(super) fn save(&self, instrumented: &Instrumented, path: &Path) -> Result<()> {
        let mut inputs =
            instrumented.original.files.iter().map(|file| fs::canonicalize(&file.name));
        if fs::canonicalize(path).is_ok_and(|to| inputs.any(|input| input.is_ok_and(|it| it == to)))
        {
            let message = format!("`{}` is the kernel's own source", path.display());
            return Err(
                wrong_value(message).help("save the instrumented kernel under another name")
            );
        }
        fs::write(path, instrumented.to_file().map_err(to_diagnostic)?).map_err(|error| {
            Diagnostic::error(format!("cannot write `{}`: {error}", path.display()))
        })
    }
}

impl Loaded {
    pub fn original(&self) -> &Source {
        match self {
            Loaded::Plain(source) => source,
            Loaded::Instrumented(instrumented) => &instrumented.original,
        }
    }
}

impl Stored {
    /// Its file, which is made in the temporary folder if the cache has none.
    pub fn file(&self) -> Result<PathBuf> {
        if let Some(path) = &self.path {
            return Ok(path.clone());
        }
        let text = self.instrumented.to_file().map_err(to_diagnostic)?;
        let write = || {
            let file = tempfile::Builder::new().prefix("instrumented-").suffix(".cl").tempfile()?;
            let (mut file, path) = file.keep()?;
            file.write_all(text.as_bytes()).map(|()| path)
        };
        write()
            .map_err(|error| Diagnostic::error(format!("cannot write a temporary file: {error}")))
    }
}

/// The key holds the whole text, headers included, so no edit can go unnoticed.
pub(super) fn instrument(
    source: &Source,
    kernel: Option<&str>,
    cache: CacheUse,
) -> Result<Stored, Error> {
    let clang = Clang::find()?;
    let version = env!("CARGO_PKG_VERSION");
    let key = format!("instrumented {version} {} {kernel:?}\n{}", clang.identity(), source.text);
    let recalled = || {
        let (path, bytes) = recall_file(&key)?;
        let instrumented = Instrumented::from_file("", str::from_utf8(&bytes).ok()?)?.ok()?;
        Some(Stored { instrumented, path: Some(path) })
    };
    let is_cacheable = source.open_includes.is_empty();
    if let Some(stored) = (is_cacheable && cache == CacheUse::Use).then(recalled).flatten() {
        return Ok(stored);
    }
    let instrumented = clang.compile(source)?.instrument(kernel)?;
    let path = remember_file(&key, instrumented.to_file()?.as_bytes());
    Ok(Stored { instrumented, path })
}
