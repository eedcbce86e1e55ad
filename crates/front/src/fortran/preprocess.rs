//! The C preprocessor, in the traditional mode that Fortran compilers use.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use warpwright_ir::{Diagnostic, ErrorKind, Result, Source};

/// The text of `source` after `cc -E`. Each of `defines` is what follows a `#define`.
/// `#include` searches the source's own folder, then `include_paths`.
pub fn c_preprocess(
    source: &Source,
    defines: &[String],
    include_paths: &[PathBuf],
) -> Result<String> {
    let mut input: String = defines.iter().map(|define| format!("#define {define}\n")).collect();
    input += &format!(
        "#line {} {:?}\n{}\n",
        source.first_line,
        source.name,
        source.text.trim_start_matches('\u{feff}')
    );
    let own_folder = Path::new(&source.name).parent().filter(|folder| folder.is_dir());
    let mut command = Command::new("cc");
    command.args(["-E", "-P", "-traditional-cpp", "-undef", "-nostdinc", "-x", "c", "-"]);
    for folder in own_folder.into_iter().chain(include_paths.iter().map(PathBuf::as_path)) {
        command.arg("-I").arg(folder);
    }
    let cannot_run = |error| {
        Diagnostic::new(ErrorKind::Build, format!("the C preprocessor `cc` cannot be run: {error}"))
            .help("install a C compiler")
    };
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(cannot_run)?;
    let stdin = child.stdin.take();
    // Written on a thread of its own, since the output may fill its pipe first. If the
    // preprocessor stops reading, its status tells why.
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })
    .map_err(cannot_run)?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(Diagnostic::new(ErrorKind::Syntax, "the C preprocessor refused the source")
            .note(log.trim_end()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
