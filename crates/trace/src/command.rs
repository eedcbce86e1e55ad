//! Runs another program under the sampler and the recorders.

use std::ffi::{OsStr, OsString, c_int};
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::settings::{
    self, BUILT_IN, BY_NAME, DIRECTORY, LIBRARIES, OLD_LIBRARIES, PROBABILITY, SEED, SKIP,
};
use crate::{Error, Rate, Result};

const TOOLS: [&str; 3] =
    ["libwarpwright_sampler.so", "libwarpwright_timer.so", "libwarpwright_timeline.so"];

/// What to record of a program, and where.
pub struct Recording<'a> {
    /// Which calls are samples.
    pub rate: Rate,
    /// Where each process writes its files.
    pub directory: &'a Path,
    /// Whether each writes a timeline too.
    pub timeline: bool,
    /// The folder of the tool libraries. Kokkos needs them, and our runtime does not.
    pub libraries: Option<&'a Path>,
}

impl Recording<'_> {
    /// Runs the program, and returns its exit status as a shell would give it.
    pub fn run(&self, program: &OsStr, arguments: &[OsString]) -> Result<u8> {
        let directory = fs::create_dir_all(self.directory)
            .and_then(|()| path::absolute(self.directory))
            .map_err(Error::cannot("create", self.directory))?;
        let mut command = Command::new(program);
        command.args(arguments).env(DIRECTORY, directory).env(BY_NAME, "1");
        command.env(BUILT_IN, if self.timeline { "timeline" } else { "timer" });
        command.env_remove(PROBABILITY).env_remove(SEED);
        match self.rate {
            Rate::Skip(skip) => command.env(SKIP, skip.to_string()),
            Rate::Random { percent, seed } => command
                .env(PROBABILITY, percent.to_string())
                .envs(seed.map(|seed| (SEED, seed.to_string()))),
        };
        if let Some(chain) = self.chain()? {
            command.env(LIBRARIES, &chain).env(OLD_LIBRARIES, &chain);
        }
        let status = outliving_interrupts(|| command.status())
            .map_err(Error::cannot("run", program.as_ref()))?;
        Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    }

    fn chain(&self) -> Result<Option<OsString>> {
        if let Some(name) =
            [LIBRARIES, OLD_LIBRARIES].iter().find(|it| settings::text(it).is_some())
        {
            return Err(Error(format!(
                "{name} names tools that this trace would replace: unset it"
            )));
        }
        let Some(folder) = self.libraries else { return Ok(None) };
        let find = |name: &&str| {
            let path = folder.join(name);
            path.canonicalize().map(OsString::from).map_err(Error::cannot("find", &path))
        };
        let tools = TOOLS[..if self.timeline { 3 } else { 2 }].iter().map(find);
        Ok(Some(tools.collect::<Result<Vec<_>>>()?.join(OsStr::new(";"))))
    }
}

/// The folder of the tool libraries: beside this program, in its prefix or virtual environment, or
/// where the dynamic loader looks.
pub fn find_libraries() -> Option<PathBuf> {
    let own = env::current_exe().ok().and_then(|program| program.parent().map(Path::to_owned));
    let own = own.into_iter().flat_map(|folder| [folder.join("../lib"), folder]);
    let environment = settings::text("VIRTUAL_ENV").map(|root| Path::new(&root).join("lib"));
    let loader = settings::text("LD_LIBRARY_PATH").unwrap_or_default();
    own.chain(environment)
        .chain(env::split_paths(&loader).filter(|folder| folder.is_absolute()))
        .chain(["/usr/local/lib".into()])
        .find(|folder| TOOLS.iter().all(|name| folder.join(name).is_file()))
}

/// Ctrl-C reaches the child too, and its records are still wanted. A handler, unlike ignoring the
/// signal, is not inherited.
fn outliving_interrupts<T>(wait: impl FnOnce() -> T) -> T {
    extern "C" fn carry_on(_: c_int) {}
    // SAFETY: the handler does nothing.
    let before = unsafe { libc::signal(libc::SIGINT, carry_on as *const () as libc::sighandler_t) };
    let result = wait();
    // SAFETY: this is the handler that was there.
    unsafe { libc::signal(libc::SIGINT, before) };
    result
}
