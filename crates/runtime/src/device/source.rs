//! Source text on its way to a compiler: dumping, editing and the disk cache.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::cache::{Cache, Key};
use super::{DeviceError, DeviceInfo, DeviceKind, DeviceResult};

/// Source text for one device.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Names it in messages and dumps.
    pub name: String,
    /// The code.
    pub text: String,
    /// Options for the compiler, after the device's own.
    pub options: Vec<String>,
    /// Why this code was chosen, for the dump.
    pub reason: String,
    /// Whether to leave caching to PoCL, which compiles a program once more to hand out its binary.
    /// The first build then takes about half as long, and a later process some 20 ms longer.
    pub is_cached_by_pocl: bool,
}

impl Source {
    /// Source without options.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    /// Opens the text in `$EDITOR` (or `$VISUAL`), and keeps what the editor leaves in the file.
    pub fn edit(&mut self, kind: DeviceKind) -> DeviceResult<()> {
        let editor =
            ["EDITOR", "VISUAL"].into_iter().find_map(|name| shlex::split(&setting(name)?));
        let Some([program, arguments @ ..]) = editor.as_deref() else {
            return Err(DeviceError::Unavailable("`edit_code` needs an editor: set EDITOR".into()));
        };
        let folder =
            tempfile::tempdir().map_err(DeviceError::during("make a folder for the editor"))?;
        let path = folder.path().join(format!("{}.{}", self.file_stem(), kind.extension()));
        fs::write(&path, &self.text)
            .map_err(DeviceError::during("write the code for the editor"))?;
        let status = Command::new(program).args(arguments).arg(&path).status();
        let status =
            status.map_err(DeviceError::during(format!("start the editor `{program}`")))?;
        if !status.success() {
            return Err(DeviceError::Unavailable(format!(
                "the editor `{program}` failed ({status})"
            )));
        }
        self.text =
            fs::read_to_string(&path).map_err(DeviceError::during("read the edited code"))?;
        self.reason.push_str("; edited by hand");
        Ok(())
    }

    /// The name, reduced to what is safe in a file name.
    pub(super) fn file_stem(&self) -> String {
        self.name.chars().take(48).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect()
    }

    pub(super) fn build_error(&self, compiler: String, log: &str) -> DeviceError {
        DeviceError::Build {
            name: self.name.clone(),
            compiler,
            log: log.trim_end_matches(['\0', '\n']).to_owned(),
        }
    }
}

/// One build of a source: everything that decides its binary.
pub(super) struct Build<'a> {
    pub(super) source: &'a Source,
    pub(super) device: &'a DeviceInfo,
    /// Tells this compiler and processor model from all others.
    pub(super) identity: &'a str,
    /// All options, the device's own included.
    pub(super) options: &'a [String],
}

impl Build<'_> {
    /// Loads the cached binary. Without a usable one, calls `compile` and caches the binary that it returns.
    ///
    /// `compile` is told whether the binary is wanted, since extracting it can be costly.
    pub(super) fn load_or_compile<M>(
        &self,
        load: impl FnOnce(&[u8]) -> DeviceResult<M>,
        compile: impl FnOnce(bool) -> DeviceResult<(M, Option<Vec<u8>>)>,
    ) -> DeviceResult<M> {
        self.dump()?;
        let key = self.key();
        let cache = if self.reads_users_files() { None } else { Cache::from_environment() };
        if let Some(module) = cache.as_ref().and_then(|cache| load(&cache.read(&key)?).ok()) {
            return Ok(module);
        }
        let (module, binary) = compile(cache.is_some())?;
        if let (Some(cache), Some(binary)) = (cache, binary) {
            cache.write(&key, &binary);
        }
        Ok(module)
    }

    /// Whether the binary depends on headers or libraries that can change without changing the key.
    fn reads_users_files(&self) -> bool {
        let directives =
            self.source.text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let mut headers = directives
            .filter_map(|line| Some(line.trim_start().strip_prefix("include")?.trim_start()));
        let names_files = |option: &String| {
            ["-I", "-i", "--include", "--pre-include", "-L", "@"]
                .iter()
                .any(|prefix| option.starts_with(prefix))
                || Path::new(option).is_file()
        };
        self.options.iter().any(names_files) || headers.any(|header| !is_standard_header(header))
    }

    fn key(&self) -> Key {
        let fixed = [self.identity, &self.source.text];
        Key::of(fixed.into_iter().chain(self.options.iter().map(String::as_str)))
    }

    /// Writes the text to the folder in `WARPWRIGHT_DUMP`, if that is set.
    pub(super) fn dump(&self) -> DeviceResult<()> {
        let Some(folder) = env::var_os("WARPWRIGHT_DUMP").filter(|folder| !folder.is_empty())
        else {
            return Ok(());
        };
        let (folder, key) = (Path::new(&folder), self.key());
        let Source { text, reason, .. } = self.source;
        let kind = self.device.kind;
        let fields = [
            ("device", format!("{kind}, {}", self.device)),
            ("options", self.options.join(" ")),
            ("reason", reason.clone()),
        ];
        let header: String = fields
            .iter()
            .map(|(label, value)| format!("/* {label}: {} */\n", value.replace("*/", "* /")))
            .collect();
        let path = folder.join(format!(
            "{}-{}.{}",
            self.source.file_stem(),
            &key.hex()[..12],
            kind.extension()
        ));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, format!("{header}\n{text}")))
            .map_err(DeviceError::during(format!("write `{}` for WARPWRIGHT_DUMP", path.display())))
    }
}

fn is_standard_header(included: &str) -> bool {
    const STANDARD: &str = "assert complex fenv float inttypes limits math omp stdalign stdatomic stdbool stddef \
                            stdint stdio stdlib string tgmath";
    let stem = included.strip_prefix('<').and_then(|rest| rest.split_once(".h>"));
    stem.is_some_and(|(stem, _)| STANDARD.split(' ').any(|standard| standard == stem))
}

/// An environment variable, unless it is unset or empty.
pub fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}
