//! Reading one statement. Keywords need no blanks around them, and case does not matter.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpwright_ir::{Diagnostic, ErrorKind, Name, Origin, Result, Source};

use super::lines::Line;

/// The first spelling of each name in a subroutine, by its lower case.
pub(super) type Spellings = FxHashMap<String, Name>;

pub(super) struct Cursor<'a> {
    source: &'a Arc<Source>,
    line: &'a Line,
    spellings: &'a mut Spellings,
    /// The position in the statement. No blank stands there.
    pub at: usize,
    /// How many expressions are open.
    pub depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(
        source: &'a Arc<Source>,
        line: &'a Line,
        spellings: &'a mut Spellings,
    ) -> Cursor<'a> {
        Cursor { source, line, spellings, at: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.line.text[self.at..]
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// Passes `length` bytes and the blanks after them, and returns those bytes.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, after) = self.rest().split_at(length);
        self.at = self.line.text.len() - after.trim_start().len();
        taken
    }

    pub fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|c| !accepts(c)).unwrap_or(self.rest().len()))
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text))
    }

    /// Passes `words` if they are all here. A blank in them stands for any number of blanks.
    pub fn eat(&mut self, words: &str) -> bool {
        let start = self.at;
        let found =
            words.split(' ').all(|word| self.sees(word) && !self.take(word.len()).is_empty());
        if !found {
            self.at = start;
        }
        found
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        if self.eat(words) { Ok(()) } else { Err(self.unexpected(&format!("`{words}`"))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.unexpected("the end of the statement")) }
    }

    /// Passes a name, if one is here.
    pub fn word(&mut self) -> Option<&'a str> {
        let is_name = self.rest().starts_with(char::is_alphabetic);
        is_name.then(|| self.take_while(|c| c.is_alphanumeric() || c == '_'))
    }

    /// Passes a name, and returns it as the subroutine first spelled it.
    pub fn name(&mut self) -> Result<Name> {
        let word = self.word().ok_or_else(|| self.unexpected("a name"))?;
        Ok(*self.spellings.entry(word.to_lowercase()).or_insert_with(|| Name::new(word)))
    }

    /// Passes a label or a byte count, if one is here.
    pub fn digits(&mut self) -> Option<u32> {
        let length = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        self.rest()[..length].parse().ok().inspect(|_| _ = self.take(length))
    }

    /// One item or more, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, in parentheses.
    pub fn enclosed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = if self.sees(")") { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }

    /// The characters from here on that no parentheses enclose, less the blanks.
    pub fn outline(&self) -> String {
        let mut depth = 0;
        let is_outside = |c: &char| {
            depth -= i32::from(*c == ')');
            let is_outside = depth == 0;
            depth += i32::from(*c == '(');
            is_outside && !c.is_whitespace()
        };
        self.rest().chars().filter(is_outside).collect()
    }

    /// The place from `start` to the statement's end.
    pub fn origin_from(&self, start: usize) -> Origin {
        self.origin(start, self.line.text.trim_end().len())
    }

    fn origin(&self, start: usize, end: usize) -> Origin {
        let after = self.line.offsets[end.max(1) - 1] + 1;
        Origin::new(self.source, if start < end { self.line.offsets[start] } else { after }..after)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        Diagnostic::new(ErrorKind::Syntax, message).at(&self.origin(self.at, self.at + length), "")
    }

    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        match self.rest().chars().next() {
            None => self.error(format!("expected {wanted}, found the end of the statement")),
            Some(found) => {
                self.error(format!("expected {wanted}, found `{}`", found.escape_debug()))
            }
        }
    }
}
