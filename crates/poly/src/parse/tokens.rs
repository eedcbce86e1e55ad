//! The tokens of isl's syntax, and a cursor over them.

use std::ops::Range;

use super::{ParseError, Parsed};

/// How deep parentheses, calls, signs and quantifiers may nest.
const MAX_DEPTH: usize = 64;

const KEYWORDS: [&str; 8] = ["and", "or", "not", "mod", "exists", "true", "false", "implies"];

/// One token. Keywords and operators are symbols, each under one spelling.
#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(i64),
    Symbol(&'static str),
    End,
}

/// A position in a text's tokens.
pub struct Cursor<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    position: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Parsed<Cursor<'a>> {
        let mut tokens = Vec::with_capacity(text.len() / 2 + 4);
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let start = text.len() - rest.len();
            let length = if first == '#' {
                rest.find('\n').unwrap_or(rest.len())
            } else {
                let (token, length) = scan(rest, first).map_err(|error| error.shifted(start))?;
                tokens.push((token, start..start + length));
                length
            };
            rest = rest[length..].trim_start();
        }
        let end = text.trim_end().len();
        tokens.push((Token::End, end..end));
        Ok(Cursor { text, tokens, position: 0, depth: 0 })
    }

    #[inline]
    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    pub fn peek_second(&self) -> Token<'a> {
        self.tokens.get(self.position + 1).map_or(Token::End, |token| token.0)
    }

    pub fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    #[inline]
    pub fn at(&self, symbol: &'static str) -> bool {
        self.peek() == Token::Symbol(symbol)
    }

    /// Passes the symbol, if it comes next.
    #[inline]
    pub fn eat(&mut self, symbol: &'static str) -> bool {
        let found = self.at(symbol);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.peek() == Token::End { Ok(()) } else { Err(self.unexpected("the end of the text")) }
    }

    /// Whether the text has this name anywhere.
    pub fn has_name(&self, name: &str) -> bool {
        self.tokens.iter().any(|token| token.0 == Token::Name(name))
    }

    /// Where the next token starts.
    pub fn offset(&self) -> usize {
        self.tokens[self.position].1.start
    }

    /// An error about the text from an offset to the last token passed.
    pub fn error_from(&self, start: usize, message: impl Into<String>) -> ParseError {
        ParseError::new(
            message,
            start..self.tokens[self.position.saturating_sub(1)].1.end.max(start),
        )
    }

    /// An error about the next token.
    pub fn unexpected(&self, expected: &str) -> ParseError {
        let (token, span) = self.tokens[self.position].clone();
        match token {
            Token::End => {
                ParseError::new(format!("expected {expected}, but the text ends here"), span)
            }
            _ => ParseError::new(
                format!("expected {expected}, found `{}`", &self.text[span.clone()]),
                span,
            ),
        }
    }

    /// Runs a rule one level deeper.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            let span = self.tokens[self.position].1.clone();
            return Err(ParseError::new(
                format!("this is nested more than {MAX_DEPTH} levels deep"),
                span,
            ));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}

/// The token at the start of the text, and its length.
fn scan(text: &str, first: char) -> Parsed<(Token<'_>, usize)> {
    if first.is_ascii_digit() {
        let length = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
        let too_large = |_| ParseError::new("this number does not fit in 64 bits", 0..length);
        return Ok((Token::Number(text[..length].parse().map_err(too_large)?), length));
    }
    if first == '_' || unicode_ident::is_xid_start(first) {
        let stem = text.find(|c: char| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len());
        let length = text.len() - text[stem..].trim_start_matches('\'').len();
        return Ok(
            match KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(&text[..length])) {
                Some(keyword) => (Token::Symbol(keyword), length),
                None => (Token::Name(&text[..length]), length),
            },
        );
    }
    let (symbol, length) = match text.as_bytes() {
        [b'-', b'>', ..] => ("->", 2),
        [b'<', b'=', ..] => ("<=", 2),
        [b'>', b'=', ..] => (">=", 2),
        [b'!', b'=', ..] => ("!=", 2),
        [b'=', b'=', ..] => ("=", 2),
        [b'/', b'/', ..] => ("//", 2),
        [b'*', b'*', ..] => ("^", 2),
        [b'&', b'&', ..] | [b'/', b'\\', ..] => ("and", 2),
        [b'|', b'|', ..] | [b'\\', b'/', ..] => ("or", 2),
        [b'&', ..] => ("and", 1),
        [b'|', ..] => ("or", 1),
        [b'!', ..] => ("not", 1),
        [b'%', ..] => ("mod", 1),
        _ => {
            const SINGLE: &str = "<>=,[](){}:;+-*/^";
            let index = SINGLE.find(first).ok_or_else(|| stray(first))?;
            (&SINGLE[index..=index], 1)
        }
    };
    Ok((Token::Symbol(symbol), length))
}

fn stray(character: char) -> ParseError {
    let error =
        ParseError::new(format!("unexpected character `{character}`"), 0..character.len_utf8());
    match character {
        '.' => error.help(
            "sets hold integers only: write a range as `0 <= i < n`, and a fraction as `n/2`",
        ),
        '≤' => error.help("write `<=`"),
        '≥' => error.help("write `>=`"),
        _ => error,
    }
}
