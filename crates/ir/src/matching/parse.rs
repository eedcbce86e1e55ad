//! The text of a query.

use std::ops::Range;
use std::str::FromStr;

use super::{Glob, Match, MatchKey};
use crate::{Diagnostic, ErrorKind, MAX_DEPTH, Name, Origin, Result, Source};

impl FromStr for Match {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Match> {
        let mut parser = Parser { text, token: 0..0 };
        parser.advance();
        if parser.word().is_empty() {
            return Ok(Match::All);
        }
        let query = parser.alternatives(0)?;
        if parser.word().is_empty() { Ok(query) } else { Err(parser.expected("`and` or `or`")) }
    }
}

struct Parser<'t> {
    text: &'t str,
    /// The word or parenthesis to read next; it is empty at the end.
    token: Range<usize>,
}

impl<'t> Parser<'t> {
    fn alternatives(&mut self, depth: usize) -> Result<Match> {
        self.list("or", Match::Or, |parser| {
            parser.list("and", Match::And, |parser| parser.operand(depth))
        })
    }

    fn list(
        &mut self,
        separator: &str,
        join: fn(Vec<Match>) -> Match,
        item: impl Fn(&mut Self) -> Result<Match>,
    ) -> Result<Match> {
        let mut items = vec![item(self)?];
        while self.take(separator) {
            items.push(item(self)?);
        }
        Ok(if items.len() == 1 { items.swap_remove(0) } else { join(items) })
    }

    fn operand(&mut self, depth: usize) -> Result<Match> {
        if depth > MAX_DEPTH {
            let message = format!("a query is nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::new(ErrorKind::Limit, message));
        }
        if self.take("not") {
            return Ok(Match::Not(Box::new(self.operand(depth + 1)?)));
        }
        if self.take("(") {
            let inside = self.alternatives(depth + 1)?;
            return if self.take(")") { Ok(inside) } else { Err(self.expected("`)`")) };
        }
        if self.take("all") { Ok(Match::All) } else { self.named() }
    }

    fn named(&mut self) -> Result<Match> {
        let word = self.word();
        let Some((key, glob)) = word.split_once(':').filter(|(_, glob)| !glob.is_empty()) else {
            let error = self.expected("a term such as `id:name`");
            let is_name = word.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '*');
            let is_bare_id = is_name && !word.contains(':') && !["and", "or"].contains(&word);
            return Err(if is_bare_id { error.help(format!("write `id:{word}`")) } else { error });
        };
        let key = MatchKey::ALL.into_iter().find(|known| known.word() == key).ok_or_else(|| {
            self.expected("one of `id:`, `tag:`, `iname:`, `reads:`, `writes:` and `in_kernel:`")
        })?;
        if glob.contains([',', ':', ';', '>', '$', '|', '&']) {
            return Err(self.expected("one name or glob").help("join terms with `and` or `or`"));
        }
        self.advance();
        Ok(Match::Named(key, Glob::new(Name::new(glob))))
    }

    fn word(&self) -> &'t str {
        &self.text[self.token.clone()]
    }

    fn take(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        if found {
            self.advance();
        }
        found
    }

    fn advance(&mut self) {
        let rest = self.text[self.token.end..].trim_start();
        let start = self.text.len() - rest.len();
        let ends_word = |c: char| c.is_whitespace() || c == '(' || c == ')';
        let length = rest.find(ends_word).map_or(rest.len(), |length| length.max(1));
        self.token = start..start + length;
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let origin = Origin::new(&Source::new("query", self.text), self.token.clone());
        Diagnostic::error(format!("expected {what} in the query")).at(&origin, "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn not_binds_before_and_before_or() {
        let query: Match = "id:a* or not tag:b and(reads:c or writes:d)".parse().unwrap();
        let text = "(id:a* or ((not tag:b) and (reads:c or writes:d)))";
        assert_eq!(query.to_string(), text);
        assert_eq!(text.parse::<Match>().unwrap().to_string(), text);
    }

    #[test]
    fn faults_are_named() {
        for (text, words) in [
            ("load", "write `id:load`"),
            ("(id:a", "expected `)`"),
            ("id:a id:b", "expected `and` or `or`"),
            ("name:a", "one of `id:`"),
            ("id:a,b", "one name or glob"),
            (&"not ".repeat(1000), "nested more than"),
        ] {
            let error = text.parse::<Match>().unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
