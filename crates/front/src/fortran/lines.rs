//! From lines in free or fixed form to statements: comments, continuations, labels and directives.

use std::sync::Arc;

use warpwright_ir::{Diagnostic, ErrorKind, Name, Origin, Result, Source};

/// Fixed form ignores what follows this column.
const LAST_COLUMN: usize = 72;

/// One statement, with its label. In fixed form it has no blanks.
#[derive(Default)]
pub(super) struct Line {
    pub text: String,
    /// Where each byte of `text` stands in the source.
    pub offsets: Vec<usize>,
    /// The tags of the regions that it starts in.
    pub tags: Vec<Name>,
}

/// A comment that starts with `$loopy`.
enum Directive<'s> {
    BeginTagged(&'s str),
    EndTagged(&'s str),
    BeginScript,
    EndScript,
}

/// The statements of `source`.
pub(super) fn split(source: &Arc<Source>, free_form: bool) -> Result<Vec<Line>> {
    let mut joiner = Joiner {
        lines: Vec::new(),
        open: Line::default(),
        regions: Vec::new(),
        continues: false,
        free_form,
    };
    for (offset, text) in physical_lines(source) {
        let here = || Origin::new(source, offset..offset + text.len());
        match comment(text, free_form) {
            Some(comment) => directive(comment).and_then(|found| joiner.obey(found, here())),
            None if text.trim_start().starts_with('#') && text.find('#') != Some(5) => {
                Err(refusal("this line is for the C preprocessor")
                    .help("pass the source through `c_preprocess` first"))
            }
            None if free_form => joiner.free_line(offset, text),
            None => joiner.fixed_line(offset, text),
        }
        .map_err(|error| error.at(&here(), ""))?;
    }
    joiner.end_statement();
    match joiner.regions.last() {
        None => Ok(joiner.lines),
        Some((tag, origin)) => Err(refusal(format!("the region tagged `{tag}` never ends"))
            .at(origin, "")
            .help(format!("end it with `!$loopy end tagged: {tag}`"))),
    }
}

/// The Python code between `!$loopy begin` and `!$loopy end`, if there is any, with each line at
/// its own line number.
pub fn transform_script(source: &Arc<Source>, free_form: bool) -> Result<Option<String>> {
    let (mut lines, mut begin) = (Vec::new(), None);
    for (offset, text) in physical_lines(source) {
        let here = Origin::new(source, offset..offset + text.len());
        let refuse = |message| Err(refusal(message).at(&here, ""));
        let comment = comment(text, free_form);
        let found = comment.map(directive).transpose().map_err(|error| error.at(&here, ""))?;
        lines.push(match (found.flatten(), &begin, comment) {
            (Some(Directive::BeginScript), None, _) | (Some(Directive::EndScript), Some(_), _) => {
                begin = begin.is_none().then_some(here);
                ""
            }
            (Some(Directive::EndScript), None, _) => {
                return refuse("no transformation block is open");
            }
            (Some(_), Some(_), _) | (_, Some(_), None) => {
                return refuse("a transformation block holds only comments, up to `!$loopy end`");
            }
            (_, Some(_), Some(code)) => code.trim_end(),
            (_, None, _) => "",
        });
    }
    if let Some(begin) = begin {
        return Err(refusal("this block never ends")
            .at(&begin, "")
            .help("end it with `!$loopy end`"));
    }
    let margins = lines
        .iter()
        .filter(|line| !line.is_empty())
        .map(|line| line.len() - line.trim_ascii_start().len());
    Ok(margins.min().map(|margin| {
        lines.iter().map(|line| format!("{}\n", line.get(margin..).unwrap_or(""))).collect()
    }))
}

fn refusal(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(ErrorKind::Syntax, message)
}

/// Each line without its ending, and where it starts.
fn physical_lines(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let text = source.text.trim_start_matches('\u{feff}');
    let mut next = source.text.len() - text.len();
    text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }).map(move |line| {
        next += line.len();
        (next - line.len(), line.trim_end_matches(['\n', '\r']))
    })
}

/// The text after the comment sign, if the whole line is a comment or blank.
fn comment(text: &str, free_form: bool) -> Option<&str> {
    match text.trim_start() {
        "" => Some(""),
        _ if !free_form && text.starts_with(['c', 'C', '*']) => Some(&text[1..]),
        _ if !free_form && text.starts_with("     !") => None,
        rest => rest.strip_prefix('!'),
    }
}

fn directive(comment: &str) -> Result<Option<Directive<'_>>> {
    let Some(rest) = comment.strip_prefix("$loopy") else { return Ok(None) };
    let (command, tag) = rest.split_once(':').unwrap_or((rest, ""));
    let words: Vec<&str> = command.split_whitespace().collect();
    Ok(Some(match (&words[..], tag.trim()) {
        (["begin"], "") => Directive::BeginScript,
        (["end"], "") => Directive::EndScript,
        (["begin", "tagged"], tag) if !tag.is_empty() => Directive::BeginTagged(tag),
        (["end", "tagged"], tag) if !tag.is_empty() => Directive::EndTagged(tag),
        _ => {
            return Err(refusal("this is not a directive")
                .help("they are `begin`, `end`, `begin tagged: NAME` and `end tagged: NAME`"));
        }
    }))
}

struct Joiner {
    lines: Vec<Line>,
    open: Line,
    regions: Vec<(Name, Origin)>,
    /// Whether the last line ended in `&`.
    continues: bool,
    free_form: bool,
}

impl Joiner {
    fn obey(&mut self, directive: Option<Directive>, origin: Origin) -> Result<()> {
        match directive {
            Some(Directive::BeginTagged(tag)) => self.regions.push((Name::new(tag), origin)),
            Some(Directive::EndTagged(tag)) => {
                let open = self.regions.iter().rposition(|(open, _)| open.as_str() == tag);
                self.regions.remove(
                    open.ok_or_else(|| refusal(format!("no region tagged `{tag}` is open")))?,
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn free_line(&mut self, offset: usize, text: &str) -> Result<()> {
        let code = without_comment(text);
        let start = match code.trim_start().strip_prefix('&') {
            Some(_) if !self.continues => {
                return Err(refusal("the line before this one does not end in `&`"));
            }
            Some(rest) => code.len() - rest.len(),
            None => {
                self.append(offset, " ");
                0
            }
        };
        let continued = code[start..].strip_suffix('&');
        self.append(offset + start, continued.unwrap_or(&code[start..]));
        self.continues = continued.is_some();
        if !self.continues {
            self.end_statement();
        }
        Ok(())
    }

    fn fixed_line(&mut self, offset: usize, text: &str) -> Result<()> {
        let column =
            |text: &str, number| text.char_indices().nth(number).map_or(text.len(), |(at, _)| at);
        // A tab skips to column 7, or to column 6 if a digit follows it.
        let (label_end, start) = match text[..column(text, 6)].find('\t') {
            Some(tab) => (
                tab,
                tab + 1 + usize::from(text[tab + 1..].starts_with(|c| ('1'..='9').contains(&c))),
            ),
            None => (column(text, 5), column(text, 6)),
        };
        let code = without_comment(&text[start..]);
        let (code, beyond) = code.split_at(column(code, LAST_COLUMN - 6));
        if !text[..label_end].chars().all(|c| c == ' ' || c.is_ascii_digit()) {
            return Err(refusal("in fixed form, a statement starts in column 7"));
        }
        if beyond.len() > 8 || !beyond.chars().all(|c| c == ' ' || c.is_ascii_alphanumeric()) {
            return Err(refusal(format!(
                "in fixed form, a statement ends by column {LAST_COLUMN}"
            ))
            .help("continue it on the next line, with a mark in column 6"));
        }
        if matches!(text[label_end..start].trim(), "" | "0") {
            self.end_statement();
            self.append(offset, &text[..label_end]);
        }
        self.append(offset + start, code);
        Ok(())
    }

    fn append(&mut self, offset: usize, code: &str) {
        for (at, c) in code.char_indices() {
            if c == ';' {
                self.end_statement();
            } else if !c.is_whitespace() || self.free_form && !self.open.text.is_empty() {
                if self.open.text.is_empty() {
                    self.open.tags = self.regions.iter().map(|(tag, _)| *tag).collect();
                }
                self.open.text.push(c);
                self.open.offsets.extend(offset + at..offset + at + c.len_utf8());
            }
        }
    }

    fn end_statement(&mut self) {
        if !self.open.text.is_empty() {
            self.lines.push(std::mem::take(&mut self.open));
        }
    }
}

/// Strings have no use in a kernel, so every `!` starts a comment.
fn without_comment(text: &str) -> &str {
    text.split('!').next().unwrap_or(text).trim_end()
}
