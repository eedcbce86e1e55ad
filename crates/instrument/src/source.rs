//! Reads a kernel's file and pastes its headers in, so that one text decides every result.
//!
//! Caches, ours and the drivers', can then never miss an edit to a header.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::guards::{Directive, Guard, Guards};
use crate::{Error, Result};

/// The longest text, headers included.
const MOST_BYTES: usize = 32 << 20;

/// OpenCL C with its definitions and headers in place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// What compilers get. `#line` directives keep the files' own names and numbers.
    pub text: String,
    /// The files that it was made from. The first is the main one.
    pub files: Vec<SourceFile>,
    /// Where compilers look for a header that a macro names. Empty unless the text has such an
    /// `#include`, which makes it unfit for caching.
    pub open_includes: Vec<PathBuf>,
}

/// One file, as its author sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// Its path.
    pub name: String,
    /// Its contents, with `\n` at the ends of lines.
    pub text: String,
}

impl SourceFile {
    /// Reads UTF-8, or UTF-16 with a byte-order mark. Other bytes only matter in comments.
    pub fn read(path: &Path) -> Result<SourceFile> {
        let name = path.display().to_string();
        let refuse = |cause: String| Error::Input(format!("cannot read `{name}`: {cause}"));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(error.to_string()))?;
        if bytes.len() > MOST_BYTES {
            return Err(refuse(format!("it is longer than {} MiB", MOST_BYTES >> 20)));
        }
        let wide = |unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
        };
        let text = match bytes[..] {
            [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
            [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
            _ => String::from_utf8_lossy(&bytes).into_owned(),
        };
        if text.contains('\0') {
            return Err(refuse("it is not text".into()));
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Ok(SourceFile { name, text })
    }

    /// Whether this is what a compiler means by `name`.
    pub fn is_called(&self, name: &str) -> bool {
        let plain = |name| Path::new(name).strip_prefix(".").unwrap_or(Path::new(name));
        plain(self.name.as_str()) == plain(name)
    }

    /// The line with this number, counted from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.text.lines().nth((number as usize).checked_sub(1)?)
    }
}

impl Source {
    /// `main` after `defines`, each `NAME` or `NAME=VALUE`. Headers are looked for beside the file
    /// that includes them, and then in `folders`.
    pub fn new(main: SourceFile, defines: &[String], folders: &[PathBuf]) -> Result<Source> {
        let source = Source { text: String::new(), files: Vec::new(), open_includes: Vec::new() };
        let guards = Guards::default();
        let mut paster = Paster { source, folders, seen: Vec::new(), open: Vec::new(), guards };
        for define in defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
            if !is_name || define.contains(['\n', '\r', '\0']) || define.ends_with('\\') {
                return Err(Error::Input(format!(
                    "the definition `{define}` is not NAME or NAME=VALUE on one line"
                )));
            }
            _ = writeln!(paster.source.text, "#define {name} {value}");
            paster.guards.follow(None, ("define", name));
        }
        paster.paste(main)?;
        Ok(paster.source)
    }

    /// The main file's name.
    pub fn name(&self) -> &str {
        self.files.first().map_or("", |file| &file.name)
    }

    /// The file that a compiler calls `name`.
    pub fn file(&self, name: &str) -> Option<&SourceFile> {
        self.files.iter().find(|file| file.is_called(name))
    }
}

struct Paster<'a> {
    source: Source,
    folders: &'a [PathBuf],
    /// The real path of each of the source's files.
    seen: Vec<PathBuf>,
    /// The files that are being pasted, outermost first.
    open: Vec<usize>,
    guards: Guards,
}

/// A line of a file.
struct Line<'t> {
    text: &'t str,
    /// What is left of it without comments.
    code: String,
    /// Whether a backslash joins it to the line before.
    is_joined: bool,
    starts_in_comment: bool,
    ends_in_comment: bool,
}

impl Paster<'_> {
    fn paste(&mut self, file: SourceFile) -> Result<()> {
        let real = fs::canonicalize(&file.name).unwrap_or_else(|_| file.name.clone().into());
        let number = self.seen.iter().position(|seen| *seen == real).unwrap_or_else(|| {
            self.seen.push(real);
            self.source.files.push(file.clone());
            self.seen.len() - 1
        });
        // A header may include itself once, for another pass; after that only a guard can end it.
        if self.open.iter().filter(|&&open| open == number).count() > 1 {
            return Ok(());
        }
        let lines = lines(&file.text);
        let code = lines.iter().filter(|line| !line.code.trim().is_empty());
        let guard = Guard::of(&code.map(Line::directive).collect::<Vec<_>>());
        let is_once = matches!(guard, Some(Guard::Once));
        // A header that a macro names is not read here, and may change any guard.
        let guard = guard.filter(|_| is_once || self.source.open_includes.is_empty());
        if !self.guards.admits(number, guard.as_ref()) {
            return Ok(());
        }
        if is_once {
            _ = writeln!(self.source.text, "#ifndef WW_ONCE_{number}\n#define WW_ONCE_{number}");
        }
        self.open.push(number);
        self.paste_lines(&file, &lines)?;
        self.open.pop();
        self.source.text.push_str(if is_once { "\n#endif\n" } else { "\n" });
        if self.source.text.len() > MOST_BYTES {
            let (name, most) = (self.source.name(), MOST_BYTES >> 20);
            return Err(Error::Input(format!("with its headers, `{name}` is over {most} MiB")));
        }
        Ok(())
    }

    fn paste_lines(&mut self, file: &SourceFile, lines: &[Line<'_>]) -> Result<()> {
        let quoted = file.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let (mut is_adrift, mut has_headers) = (true, false);
        for (number, line) in (1..).zip(lines) {
            let &Line { text, starts_in_comment, ends_in_comment, is_joined, .. } = line;
            if is_adrift && !starts_in_comment && !is_joined {
                _ = writeln!(self.source.text, "#line {number} \"{quoted}\"");
                is_adrift = false;
            }
            match line.directive().inspect(|&it| self.guards.follow(self.open.last().copied(), it))
            {
                Some(("include", header)) if header.starts_with(['"', '<']) => {
                    self.source.text.push_str(if starts_in_comment { "*/\n" } else { "" });
                    self.include(file, header)?;
                    self.source.text.push_str(if ends_in_comment { "/*\n" } else { "" });
                    (is_adrift, has_headers) = (true, true);
                }
                Some(("pragma", "once")) if !ends_in_comment && !starts_in_comment => {
                    self.source.text.push('\n');
                }
                other => {
                    match other {
                        Some(("include", _)) => self.leave_open(file),
                        // A compiler skips the `#line` of a branch that it does not take.
                        Some(("else" | "elif" | "endif", _)) => is_adrift |= has_headers,
                        _ => {}
                    }
                    _ = writeln!(self.source.text, "{text}");
                }
            }
        }
        Ok(())
    }

    /// A missing header is an error only if the compiler takes its branch.
    fn include(&mut self, from: &SourceFile, header: &str) -> Result<()> {
        let name = header[1..].split(['"', '>']).next().unwrap_or_default();
        let found = self.search_path(from).map(|it| it.join(name)).find(|path| path.is_file());
        match found {
            Some(path) => self.paste(SourceFile::read(&path)?)?,
            None => _ = writeln!(self.source.text, "#error \"`{name}` is in no include path\""),
        }
        Ok(())
    }

    fn leave_open(&mut self, from: &SourceFile) {
        let folders: Vec<PathBuf> = self.search_path(from).map(|it| it.join(".")).collect();
        self.source.open_includes.extend(folders);
    }

    fn search_path<'s>(&'s self, from: &'s SourceFile) -> impl Iterator<Item = &'s Path> {
        Path::new(&from.name).parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path))
    }
}

impl Line<'_> {
    fn directive(&self) -> Option<Directive<'_>> {
        let rest = self.code.trim().strip_prefix('#').filter(|_| !self.is_joined)?.trim_start();
        let end = rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len());
        Some((&rest[..end], rest[end..].trim()))
    }
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut in_comment, mut is_joined) = (Vec::new(), false, false);
    for text in text.lines() {
        let (starts_in_comment, code) = (in_comment, without_comments(text, &mut in_comment));
        lines.push(Line { text, code, is_joined, starts_in_comment, ends_in_comment: in_comment });
        is_joined = text.trim_end().ends_with('\\');
    }
    lines
}

/// `in_comment` says whether a block comment is open, before the line and after it.
fn without_comments(line: &str, in_comment: &mut bool) -> String {
    let (mut code, mut quote, mut characters) = (String::new(), None, line.chars().peekable());
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('*', _) if *in_comment => *in_comment = characters.next_if_eq(&'/').is_none(),
            _ if *in_comment => {}
            ('/', None) if characters.peek() == Some(&'/') => break,
            ('/', None) if characters.next_if_eq(&'*').is_some() => *in_comment = true,
            ('\\', Some(_)) => code.extend(['\\'].into_iter().chain(characters.next())),
            _ => {
                if matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
                    quote = quote.xor(Some(character));
                }
                code.push(character);
            }
        }
    }
    code
}
