//! CPU kernels that are compiled ahead of time, so that calls need no C compiler.
//!
//! A folder has two sets. `scheduled` has the default kernels, for the vector instructions of the machine
//! that made it. `portable` has their plain loops, for any processor of that architecture. A set is an
//! index with a line for each kernel, beside the libraries and their source. Their names hold a hash, so a
//! program whose index is older than the folder finds no library, and never the wrong one.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use warpwright_emit::{Form, emit_all};
use warpwright_ir::{Diagnostic, with_stack_room};
use warpwright_runtime::device::cpu::{Compiler, Cpu, instruction_sets, thread_count};
use warpwright_runtime::device::{DeviceError, Source};
use warpwright_tune::Machine;

use super::code::c_options;
use super::loaded::Loaded;
use super::{Code, Generator};
use crate::catalog::{KernelId, Processor, Spread};
use crate::{Error, Result};

const VERSION: u32 = 1;
const INDEX: &str = "index.jsonl";
const SCHEDULED: &str = "scheduled";
const PORTABLE: &str = "portable";

/// The sets that this processor can run.
#[derive(Default)]
pub(super) struct Precompiled {
    scheduled: Option<Set>,
    portable: Option<Set>,
    /// What the search for a compiler said, once it has failed and these sets stand in.
    no_compiler: OnceLock<String>,
}

struct Set {
    folder: PathBuf,
    header: Header,
    index: String,
}

/// The first line of an index.
#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    release: String,
    architecture: String,
    /// What a processor needs beyond its architecture.
    instruction_sets: Vec<String>,
    options: Vec<String>,
    /// What the recipes were asked. With other threads or caches, they may choose otherwise.
    machine: Option<Machine>,
}

/// Each further line.
#[derive(Serialize, Deserialize)]
struct Entry {
    kernel: String,
    /// A hash of its definition, so that a kernel of another build is never called with our arguments.
    definition: u64,
    /// The name of the files that hold its library and its text.
    library: String,
    code: Code,
}

/// Compiles every kernel that a call on the CPU may launch without tuning, for [`Blas::with_precompiled`].
/// It replaces the sets in `folder`, and returns how many kernels each has.
///
/// [`Blas::with_precompiled`]: crate::Blas::with_precompiled
pub fn precompile(folder: &Path) -> Result<usize> {
    let kernels: Vec<KernelId> = KernelId::all(Processor::Host).collect();
    // Each scheduled kernel has a file of its own, so that a dump holds what `explain` prints.
    write_set(&folder.join(SCHEDULED), instruction_sets(), None, kernels.chunks(1).collect())?;
    let families = kernels.chunk_by(|a, b| a.family == b.family).collect();
    write_set(&folder.join(PORTABLE), Vec::new(), Some(Spread::Plain), families)?;
    Ok(kernels.len())
}

/// Writes a library for each group of kernels. The set appears whole, and programs that have the old
/// one loaded keep it.
fn write_set(
    folder: &Path,
    needed: Vec<&str>,
    spread: Option<Spread>,
    groups: Vec<&[KernelId]>,
) -> Result {
    let mut compiler = Compiler::for_instruction_sets(&needed);
    compiler.flags.extend(spread.map_or_else(c_options, |_| vec!["-O1".into()]));
    let header = Header {
        version: VERSION,
        release: env!("CARGO_PKG_VERSION").into(),
        architecture: std::env::consts::ARCH.into(),
        instruction_sets: needed.into_iter().map(Into::into).collect(),
        options: [&compiler.flags[..], &compiler.libraries].concat(),
        machine: Some(Machine::host()),
    };
    let (cpu, draft) = (Cpu::new(compiler), folder.with_extension("new"));
    _ = fs::remove_dir_all(&draft);
    fs::create_dir_all(&draft).map_err(cannot("write", &draft))?;
    let generator = Generator { machine: Machine::host(), store: None };
    let mut lines = in_parallel(&groups, |group| {
        write_library(&draft, (&cpu, &header), &generator, spread, group)
    })?;
    lines.sort();
    lines.insert(0, line(&header)?);
    fs::write(draft.join(INDEX), lines.concat()).map_err(cannot("write", &draft))?;
    _ = fs::remove_dir_all(folder);
    Ok(fs::rename(&draft, folder).map_err(cannot("write", folder))?)
}

/// Writes one library and its text, and returns its lines of the index.
fn write_library(
    folder: &Path,
    (cpu, header): (&Cpu, &Header),
    generator: &Generator,
    spread: Option<Spread>,
    kernels: &[KernelId],
) -> Result<String> {
    let (mut programs, mut codes) = (Vec::new(), Vec::new());
    for &id in kernels {
        let generated = generator.generate_as(id, spread.unwrap_or(id.class().spread), None)?;
        codes.push(Code { text: String::new(), ..generated.code()? });
        programs.push(generated.program);
    }
    let text = with_stack_room(|| emit_all(&programs[0], &programs[1..], Form::Loadable))?.source();
    let name = kernels[0].name();
    let library = format!("{name}-{:016x}", FxBuildHasher.hash_one((&text, &header.options)));
    let binary = cpu.precompile(&Source::new(&name, &text))?;
    for (extension, contents) in [("c", text.as_bytes()), ("so", &binary)] {
        let path = folder.join(&library).with_extension(extension);
        fs::write(&path, contents).map_err(cannot("write", &path))?;
    }
    let entry = |(&id, code): (&KernelId, Code)| {
        let (kernel, definition, library) = (id.name(), fingerprint(id), library.clone());
        line(&Entry { kernel, definition, library, code })
    };
    kernels.iter().zip(codes).map(entry).collect()
}

impl Precompiled {
    pub fn in_folder(folder: &Path) -> Precompiled {
        Precompiled {
            scheduled: Set::open(folder.join(SCHEDULED)),
            portable: Set::open(folder.join(PORTABLE)),
            no_compiler: OnceLock::new(),
        }
    }

    /// The kernel with its default schedule, if the set was made for this very machine.
    pub fn load_default(&self, id: KernelId, machine: &Machine) -> Result<Option<Loaded>> {
        let set = self.scheduled.as_ref().filter(|it| it.header.machine.as_ref() == Some(machine));
        set.map_or(Ok(None), |set| set.load(id))
    }

    /// `code` as it is built, if the kernel that is here has the same text.
    pub fn load_same(&self, id: KernelId, code: &Code) -> Result<Option<Loaded>> {
        let Some(set) = &self.scheduled else { return Ok(None) };
        let same = set.entry(id).filter(|entry| entry.code.text == code.text);
        same.map(|entry| set.open_library(&entry.library, code.clone())).transpose()
    }

    /// What `compile` makes of the kernel. Without a compiler, any that is here stands in for that.
    pub fn unless_compiled(
        &self,
        id: KernelId,
        compile: impl FnOnce() -> Result<Loaded>,
    ) -> Result<Loaded> {
        let error = match self.no_compiler.get() {
            Some(message) => DeviceError::Unavailable(message.clone()).into(),
            None => match compile() {
                Err(error) if error.is_lack_of_compiler() => error,
                compiled => return compiled,
            },
        };
        // A kernel of one shape has no stand-in, and would be generated in vain for each call.
        if let (Some(_), Error::Device(error)) = (&self.portable, &error)
            && let DeviceError::Unavailable(message) = &**error
        {
            self.no_compiler.get_or_init(|| message.clone());
        }
        self.load_any(id)?.ok_or(error)
    }

    /// The kernel with any schedule, if it is here.
    fn load_any(&self, id: KernelId) -> Result<Option<Loaded>> {
        let mut found =
            self.scheduled.iter().chain(&self.portable).filter_map(|set| set.load(id).transpose());
        found.next().transpose()
    }
}

impl Set {
    /// The set in `folder`, unless it is missing, of another release, or for a better processor.
    fn open(folder: PathBuf) -> Option<Set> {
        let index = fs::read_to_string(folder.join(INDEX)).ok()?;
        let header: Header = serde_json::from_str(index.lines().next()?).ok()?;
        let (Header { version, release, architecture, .. }, present) =
            (&header, instruction_sets());
        let is_ours = (*version, &**release, &**architecture)
            == (VERSION, env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
        let can_run =
            header.instruction_sets.iter().all(|needed| present.contains(&needed.as_str()));
        (is_ours && can_run).then_some(Set { folder, header, index })
    }

    fn load(&self, id: KernelId) -> Result<Option<Loaded>> {
        self.entry(id).map(|entry| self.open_library(&entry.library, entry.code)).transpose()
    }

    /// The kernel's line, with the text of its library.
    fn entry(&self, id: KernelId) -> Option<Entry> {
        let start = format!("{{\"kernel\":\"{}\",", id.name());
        let line = self.index.lines().find(|line| line.starts_with(&start))?;
        let mut entry: Entry = serde_json::from_str(line).ok()?;
        entry.code.text = fs::read_to_string(self.path(&entry.library, "c")).ok()?;
        (entry.definition == fingerprint(id)).then_some(entry)
    }

    fn open_library(&self, library: &str, code: Code) -> Result<Loaded> {
        let source = Source { options: self.header.options.clone(), ..code.source() };
        // SAFETY: the library is what `precompile` built from this text, for instructions that we have.
        let module =
            unsafe { Cpu::default().load_precompiled(&source, &self.path(library, "so")) }?;
        Loaded::new(code, &module)
    }

    fn path(&self, library: &str, extension: &str) -> PathBuf {
        self.folder.join(library).with_extension(extension)
    }
}

fn fingerprint(id: KernelId) -> u64 {
    FxBuildHasher.hash_one(id.definition(Processor::Host))
}

fn line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(Diagnostic::bug)? + "\n")
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Diagnostic {
    move |error| Diagnostic::error(format!("cannot {verb} `{}`: {error}", path.display()))
}

/// The results of `work` on each item, in any order. A failure stops all threads.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let share = || -> Result<Vec<R>> {
        let own = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        own.map(&work)
            .collect::<Result<_>>()
            .inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..thread_count()).map(|_| scope.spawn(share)).collect();
        let panicked = |_| Err(Diagnostic::bug("generating a kernel panicked").into());
        let shares = threads.into_iter().map(|thread| thread.join().unwrap_or_else(panicked));
        Ok(shares.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;
    use crate::catalog::Family;

    /// A folder with both sets of two kernels, and the first of those.
    fn folder() -> (tempfile::TempDir, KernelId) {
        let is_axpy =
            |id: &KernelId| id.family == Family::Axpy && id.precision == Precision::Double;
        let kernels: Vec<_> = KernelId::all(Processor::Host).filter(is_axpy).take(2).collect();
        let folder = tempfile::tempdir().unwrap();
        write_set(
            &folder.path().join(SCHEDULED),
            instruction_sets(),
            None,
            kernels.chunks(1).collect(),
        )
        .unwrap();
        write_set(&folder.path().join(PORTABLE), Vec::new(), Some(Spread::Plain), vec![&kernels])
            .unwrap();
        (folder, kernels[0])
    }

    #[test]
    fn a_set_for_another_processor_or_build_gives_way_to_the_portable_one() {
        let (folder, id) = folder();
        let host = Machine::host();
        assert!(Precompiled::in_folder(folder.path()).load_default(id, &host).unwrap().is_some());
        let index = folder.path().join(SCHEDULED).join(INDEX);
        let whole = fs::read_to_string(&index).unwrap();
        let changes = [
            ("\"instruction_sets\":[", "\"instruction_sets\":[\"avx1024\","),
            ("\"version\":1", "\"version\":2"),
            (&format!("\"definition\":{}", fingerprint(id)), "\"definition\":7"),
        ];
        for (old, new) in changes {
            fs::write(&index, whole.replace(old, new).replace(",]", "]")).unwrap();
            let precompiled = Precompiled::in_folder(folder.path());
            assert!(precompiled.load_default(id, &host).unwrap().is_none(), "{new}");
            assert!(precompiled.load_any(id).unwrap().is_some());
        }
    }

    #[test]
    fn another_machine_takes_only_the_code_that_it_would_generate() {
        let (folder, id) = folder();
        let precompiled = Precompiled::in_folder(folder.path());
        assert!(precompiled.load_default(id, &Machine::avx2(999)).unwrap().is_none());
        let generator = Generator { machine: Machine::host(), store: None };
        let mut code = generator.generate(id, None).unwrap().code().unwrap();
        assert!(precompiled.load_same(id, &code).unwrap().is_some());
        code.text.push(' ');
        assert!(precompiled.load_same(id, &code).unwrap().is_none());
    }

    #[test]
    fn a_program_that_outlives_an_installation_takes_none_of_the_new_libraries() {
        let (folder, id) = folder();
        let earlier = Precompiled::in_folder(folder.path());
        let scheduled = folder.path().join(SCHEDULED);
        write_set(&scheduled, Vec::new(), Some(Spread::Plain), vec![&[id]]).unwrap();
        assert!(earlier.load_default(id, &Machine::host()).unwrap().is_none());
    }

    #[test]
    fn a_missing_compiler_is_sought_once() {
        let (folder, id) = folder();
        let precompiled = Precompiled::in_folder(folder.path());
        let missing = || Err(DeviceError::Unavailable("no cc".into()).into());
        assert!(precompiled.unless_compiled(id, missing).is_ok());
        let other = KernelId { precision: Precision::Single, ..id };
        let refused = precompiled.unless_compiled(other, || panic!("it was sought again"));
        assert!(refused.is_err_and(|error| error.is_lack_of_compiler()));
    }
}
