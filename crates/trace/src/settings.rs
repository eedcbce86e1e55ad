//! The environment variables, and their checks.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::str::FromStr;

use crate::{Error, Result};

pub(crate) const LIBRARIES: &str = "KOKKOS_TOOLS_LIBS";
/// The only name that Kokkos 3 knows.
pub(crate) const OLD_LIBRARIES: &str = "KOKKOS_PROFILE_LIBRARY";
pub(crate) const ARGUMENTS: &str = "KOKKOS_TOOLS_ARGS";
pub(crate) const SKIP: &str = "KOKKOS_TOOLS_SAMPLER_SKIP";
pub(crate) const PROBABILITY: &str = "KOKKOS_TOOLS_SAMPLER_PROB";
pub(crate) const SEED: &str = "KOKKOS_TOOLS_RANDOM_SEED";
pub(crate) const BY_NAME: &str = "KOKKOS_TOOLS_SAMPLER_BY_NAME";
pub(crate) const FENCES: &str = "KOKKOS_TOOLS_GLOBALFENCES";
pub(crate) const VERBOSE: &str = "KOKKOS_TOOLS_SAMPLER_VERBOSE";
/// `timer` or `timeline`: what our runtime records with no library.
pub(crate) const BUILT_IN: &str = "WARPWRIGHT_TRACE";
pub(crate) const DIRECTORY: &str = "WARPWRIGHT_TRACE_DIR";

/// The value of a variable that is set and not empty.
pub(crate) fn text(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The value of a variable, or an error that says what it should be.
pub(crate) fn parsed<T: FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let parse = |value: OsString| {
        let parsed = value.to_str().and_then(|value| value.trim().parse().ok());
        parsed.ok_or_else(|| malformed(name, expected))
    };
    text(name).map(parse).transpose()
}

/// Whether a variable is a number other than 0.
pub(crate) fn switch(name: &str) -> Result<Option<bool>> {
    Ok(parsed::<i64>(name, "0 or 1")?.map(|value| value != 0))
}

pub(crate) fn malformed(name: &str, expected: &str) -> Error {
    Error(format!(
        "{name} is `{}`, but must be {expected}",
        text(name).unwrap_or_default().display()
    ))
}

/// The chain of tool libraries.
pub(crate) fn libraries() -> Result<Vec<OsString>> {
    let list = match (text(LIBRARIES), text(OLD_LIBRARIES)) {
        (Some(new), Some(old)) if new != old => {
            return Err(Error(format!(
                "{LIBRARIES} is `{}`, but {OLD_LIBRARIES} is `{}`: unset one of them",
                new.display(),
                old.display()
            )));
        }
        (new, old) => new.or(old).unwrap_or_default(),
    };
    let entries = list.as_bytes().split(|&byte| byte == b';').filter(|entry| !entry.is_empty());
    Ok(entries.map(|entry| OsStr::from_bytes(entry).to_owned()).collect())
}
