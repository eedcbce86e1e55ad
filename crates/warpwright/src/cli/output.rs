//! The options that say where a report goes, and in which form.

use std::fs;
use std::path::PathBuf;

use clap::ValueEnum;
use warpwright_ir::{Diagnostic, Result};
use warpwright_profile::Report;

use super::say;

#[derive(clap::Args)]
pub(super) struct Output {
    /// The form of the report [default: by the output's extension, or else text]
    #[arg(short, long)]
    format: Option<Format>,
    /// Write the report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

impl Output {
    /// These options, with JSON as the form if `is_json`.
    pub(super) fn or_json(&self, is_json: bool) -> Output {
        let format = if is_json { Some(Format::Json) } else { self.format };
        Output { format, output: self.output.clone() }
    }

    pub(super) fn write(
        &self,
        report: &Report,
        json: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        let by_extension =
            || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let text = match self.format.or_else(by_extension).unwrap_or(Format::Text) {
            Format::Text => report.to_string(),
            Format::Json => json()?,
            Format::Html => report.to_html(),
        };
        let Some(path) = &self.output else { return say(text.trim_end()) };
        fs::write(path, format!("{}\n", text.trim_end())).map_err(|error| {
            Diagnostic::error(format!("cannot write `{}`: {error}", path.display()))
        })
    }
}
