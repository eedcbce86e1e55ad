//! Work in another process, so that a kernel which crashes or hangs costs only that process.
//!
//! A [`Worker`] runs `warpwright worker JOB`, which calls [`serve`]. They exchange lines of JSON
//! over a socket that the child receives as its standard input. What the child prints goes to the
//! parent's standard error.

use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use warpwright_ir::{Diagnostic, Result};

/// How often a waiting parent asks whether the user has interrupted it.
const PATIENCE: Duration = Duration::from_millis(100);

/// A child's first line, by which its parent knows that it has started and speaks its language.
const GREETING: &str = concat!("warpwright ", env!("CARGO_PKG_VERSION"), "\n");

/// How long a child may take to start. That is no part of any request's time.
const START_LIMIT: Duration = Duration::from_secs(120);

static LAUNCHER: OnceLock<Launcher> = OnceLock::new();

/// How this program starts workers. By default it runs the `warpwright` on the `PATH`.
#[derive(Clone, Copy)]
pub struct Launcher {
    /// A command that acts as `warpwright` does. `worker JOB` is added to its arguments.
    pub command: fn() -> Result<Command>,
    /// Called now and then during a wait, which an error ends.
    pub check_interrupt: fn() -> Result<()>,
}

impl Launcher {
    /// Starts workers with `command`, and leaves interrupts to the system.
    pub fn new(command: fn() -> Result<Command>) -> Launcher {
        Launcher { command, check_interrupt: || Ok(()) }
    }

    /// Makes it the one that workers use. The first call in a process holds.
    pub fn install(self) {
        LAUNCHER.get_or_init(|| self);
    }

    fn current() -> Launcher {
        *LAUNCHER.get().unwrap_or(&Launcher::new(|| Ok(Command::new("warpwright"))))
    }
}

/// Why a request has no reply. The process is gone, and the next request starts another.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The process ended, in the way that the text says.
    #[error("crashed: {0}")]
    Crashed(String),
    /// The process was stopped after this long.
    #[error("timed out after {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// The request is not at fault: no process could start, or the user interrupted.
    #[error("{0}")]
    Aborted(#[from] Diagnostic),
}

/// A process that answers requests, one at a time. Dropping it ends the process and its children.
pub struct Worker {
    job: OsString,
    process: Option<Process>,
}

impl Worker {
    /// A worker for the job of this name. Its process starts with the first request.
    pub fn new(job: &str) -> Worker {
        Worker { job: job.into(), process: None }
    }

    /// Whether the next request goes to the process that answered the last one.
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Ends the process, such as after a fault that may have damaged its device.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Sends `request`, and waits for the reply for at most `limit`.
    pub fn ask<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Option<Duration>,
    ) -> Result<Reply, Failure> {
        let line = to_line(request)?;
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start(&self.job)?,
        };
        if process.channel.get_mut().write_all(&line).is_err() {
            return Err(process.crash());
        }
        let reply = serde_json::from_slice(&process.read_line(limit)?)
            .map_err(|error| Failure::Crashed(format!("its reply is damaged ({error})")))?;
        self.process = Some(process);
        Ok(reply)
    }
}

/// In the child: answers requests until the parent leaves, and then ends the process.
pub fn serve<Request: DeserializeOwned, Reply: Serialize>(
    mut answer: impl FnMut(Request) -> Reply,
) -> Result<()> {
    let lost = |error| Diagnostic::error(format!("the worker has no parent to serve: {error}"));
    let mut channel = take_channel().map_err(lost)?;
    channel.write_all(GREETING.as_bytes()).map_err(lost)?;
    for line in BufReader::new(&channel).lines().map_while(io::Result::ok) {
        let request = serde_json::from_str(&line)
            .map_err(|error| Diagnostic::error(format!("cannot read the request: {error}")))?;
        let reply = to_line(&answer(request))?;
        // SAFETY: a null stream means all streams. The parent may end this process after any reply.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        (&channel).write_all(&reply).map_err(lost)?;
    }
    Ok(())
}

/// Moves the socket off the standard input, and ties this process's life to its other end.
fn take_channel() -> io::Result<UnixStream> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    channel.peer_addr()?;
    let (nothing, watched) = (File::open("/dev/null")?, channel.try_clone()?);
    // SAFETY: both descriptors are open, and the limit is a valid struct.
    unsafe {
        libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    std::thread::Builder::new().spawn(move || {
        let mut closing = libc::pollfd { fd: watched.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: there is one valid entry, and the group that bears this process's id is its own.
        unsafe {
            while libc::poll(&mut closing, 1, -1) < 1 {}
            libc::killpg(libc::getpid(), libc::SIGKILL);
        }
    })?;
    Ok(channel)
}

fn to_line(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)
        .map_err(|error| Diagnostic::error(format!("cannot send this to a worker: {error}")))?;
    line.push(b'\n');
    Ok(line)
}

struct Process {
    child: Child,
    channel: BufReader<UnixStream>,
    ending: Option<io::Result<ExitStatus>>,
}

impl Process {
    fn start(job: &OsString) -> Result<Process, Failure> {
        let mut command = (Launcher::current().command)()?;
        let program = command.get_program().display().to_string();
        let refusal = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot start `{program}` as a worker process: {why}"))
                .help("put this release's `warpwright` on the PATH, or install a `Launcher`")
        };
        let started = UnixStream::pair().and_then(|(ours, theirs)| {
            command.arg("worker").arg(job).process_group(0);
            let child = command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).spawn()?;
            Ok(Process { child, channel: BufReader::new(ours), ending: None })
        });
        // The command holds the child's end, which must close when the child ends.
        drop(command);
        let mut process = started.map_err(|error| refusal(&error))?;
        match process.read_line(Some(START_LIMIT)) {
            Ok(line) if line == GREETING.as_bytes() => Ok(process),
            Ok(_) => Err(refusal(&"it is another release").into()),
            Err(aborted @ Failure::Aborted(_)) => Err(aborted),
            Err(failure) => Err(refusal(&format_args!("it {failure}")).into()),
        }
    }

    fn read_line(&mut self, limit: Option<Duration>) -> Result<Vec<u8>, Failure> {
        use io::ErrorKind::{TimedOut, WouldBlock};
        let (start, mut line) = (Instant::now(), Vec::new());
        loop {
            let left = limit.map_or(PATIENCE, |limit| limit.saturating_sub(start.elapsed()));
            if left.is_zero() {
                return Err(Failure::TimedOut(limit.unwrap_or_default()));
            }
            let waits = self.channel.get_ref().set_read_timeout(Some(left.min(PATIENCE)));
            match waits.and_then(|()| self.channel.read_until(b'\n', &mut line)) {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut) => {
                    (Launcher::current().check_interrupt)()?
                }
                _ => return Err(self.crash()),
            }
        }
    }

    /// How the process ended, once it has closed its socket.
    fn crash(&mut self) -> Failure {
        Failure::Crashed(match self.end() {
            Ok(status) => status.signal().map_or_else(|| status.to_string(), describe_signal),
            Err(error) => error.to_string(),
        })
    }

    /// Kills it and its compilers. A process that is already dying keeps its own cause.
    fn end(&mut self) -> &io::Result<ExitStatus> {
        self.ending.get_or_insert_with(|| {
            // SAFETY: the child leads this group, and its id is not reused before it is waited for.
            unsafe { libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL) };
            self.child.wait()
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// `Segmentation fault (signal 11)`
fn describe_signal(signal: i32) -> String {
    // SAFETY: `strsignal` takes any number, and its text is copied before the next call.
    let name = unsafe { libc::strsignal(signal).as_ref().map(|text| CStr::from_ptr(text)) };
    format!("{} (signal {signal})", name.unwrap_or_default().to_string_lossy())
}
