//! The words and signs of the kernel language, read one at a time.

use std::ops::Range;
use std::sync::Arc;

use warpwright_ir::{
    BinaryOp, Comparison, Constant, Diagnostic, ErrorKind, Expr, Name, Op, Origin, Real, Result,
    Scalar, Source,
};

/// A word or a sign. Its text is [`Lexer::word`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Name,
    Number,
    Plus,
    Minus,
    Star,
    Binary(BinaryOp),
    Compare(Comparison),
    Assign,
    Define,
    Ellipsis,
    /// A bracket, a separator, or a character that the language has no use for.
    Sign(char),
    Newline,
    End,
}

/// A position in a text, with the token that stands there.
#[derive(Clone)]
pub(super) struct Lexer<'s> {
    source: &'s Arc<Source>,
    /// The source up to where reading stops.
    text: &'s str,
    pub token: Token,
    pub start: usize,
    end: usize,
    /// Where the token before this one ended.
    previous_end: usize,
    /// Inside brackets, a line's end is only a space.
    pub open_brackets: usize,
}

fn is_name_part(c: char) -> bool {
    unicode_ident::is_xid_continue(c)
}

/// Whether `text` could be written as a name.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_name_part)
}

impl<'s> Lexer<'s> {
    /// Stands at the first token of the bytes `span`.
    pub fn new(source: &'s Arc<Source>, span: Range<usize>, open_brackets: usize) -> Lexer<'s> {
        let (start, text) = (span.start, &source.text[..span.end]);
        let mut lexer = Lexer {
            source,
            text,
            token: Token::End,
            start,
            end: start,
            previous_end: start,
            open_brackets,
        };
        lexer.advance();
        lexer
    }

    pub fn source(&self) -> &'s Arc<Source> {
        self.source
    }

    /// The text of the token.
    pub fn word(&self) -> &'s str {
        &self.text[self.start..self.end]
    }

    /// The text after the token.
    pub fn rest(&self) -> &'s str {
        &self.text[self.end..]
    }

    /// The token after this one.
    pub fn peek(&self) -> Token {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    /// Moves to the next token.
    pub fn advance(&mut self) {
        match self.token {
            Token::Sign('(' | '[') => self.open_brackets += 1,
            Token::Sign(')' | ']') => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        self.previous_end = self.end;
        self.start = self.after_spaces(self.end);
        let (token, length) = scan(&self.text[self.start..]);
        (self.token, self.end) = (token, self.start + length);
    }

    /// Passes over `length` bytes after the token too, and returns where they are.
    pub fn advance_past(&mut self, length: usize) -> Range<usize> {
        let skipped = self.end..self.end + length;
        self.end = skipped.end;
        self.advance();
        skipped
    }

    fn after_spaces(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        loop {
            at += match bytes[at..] {
                [b' ' | b'\t' | b'\x0c', ..] => 1,
                [b'\n' | b'\r', ..] if self.open_brackets > 0 => 1,
                [b'#', ..] => self.text[at..].find(['\n', '\r']).unwrap_or(bytes.len() - at),
                [b'\\', b'\r', b'\n', ..] | [0xef, 0xbb, 0xbf, ..] => 3,
                [b'\\', b'\n' | b'\r', ..] | [0xc2, 0xa0, ..] => 2,
                _ => return at,
            };
        }
    }

    pub fn at(&self, sign: char) -> bool {
        self.token == Token::Sign(sign)
    }

    pub fn at_word(&self, word: &str) -> bool {
        self.token == Token::Name && self.word() == word
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    /// Passes `sign` if it is here.
    pub fn eat(&mut self, sign: char) -> bool {
        let is_here = self.at(sign);
        if is_here {
            self.advance();
        }
        is_here
    }

    pub fn expect(&mut self, sign: char) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.unexpected(&format!("`{sign}`"))) }
    }

    /// Passes a name; `what` says what it is to name.
    pub fn name(&mut self, what: &str) -> Result<Name> {
        if self.token != Token::Name {
            return Err(self.unexpected(what));
        }
        let name = Name::new(self.word());
        self.advance();
        Ok(name)
    }

    /// Passes a number.
    pub fn number(&mut self) -> Result<Expr> {
        let number = literal(self.word()).ok_or_else(|| {
            self.error_here(format!("`{}` is not a number that fits in 64 bits", self.word())).help(
                "numbers look like `12`, `0.5`, `1e-3`, `0.1f` or `2j`; write a product with `*`",
            )
        })?;
        self.advance();
        Ok(number)
    }

    /// The place from `start` to the last token passed.
    pub fn since(&self, start: usize) -> Origin {
        Origin::new(self.source, start..self.previous_end.max(start))
    }

    /// The place of the token.
    pub fn here(&self) -> Origin {
        let end = if self.at_line_end() { self.start } else { self.end };
        Origin::new(self.source, self.start..end)
    }

    pub fn error_here(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(ErrorKind::Syntax, message).at(&self.here(), "")
    }

    pub fn error_since(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(ErrorKind::Syntax, message).at(&self.since(start), "")
    }

    /// The token is not the `wanted` one.
    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.token {
            Token::Newline => "the end of the line".into(),
            Token::End => "the end of the text".into(),
            _ => format!("`{}`", self.word().escape_debug()),
        };
        let error = self.error_here(format!("expected {wanted}, found {found}"));
        let before = self.text[..self.start].chars().next_back();
        match (before, self.word()) {
            (Some('&'), "&") | (Some('|'), "|") | (_, "!") => {
                error.help("the logical operators are `and`, `or` and `not`")
            }
            (Some('+' | '-' | '*' | '/'), "=") => error.help("write an update as `a = a + b`"),
            (_, ";") => error.help("put each statement on a line of its own"),
            (_, "?") => error.help("write a choice as `a if condition else b`"),
            (_, "=") => error.help("compare with `==`"),
            _ => error,
        }
    }
}

/// The token that `text` starts with, and its length.
fn scan(text: &str) -> (Token, usize) {
    use BinaryOp::*;
    use Comparison::*;
    match text.as_bytes() {
        [] => (Token::End, 0),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Token::Name, name_length(text)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Token::Number, number_length(text)),
        [b'\n' | b'\r', ..] => (Token::Newline, 1),
        [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
        [b'*', b'*', ..] => (Token::Binary(Power), 2),
        [b'/', b'/', ..] => (Token::Binary(FloorDivide), 2),
        [b'<', b'<', ..] => (Token::Binary(ShiftLeft), 2),
        [b'>', b'>', ..] => (Token::Binary(ShiftRight), 2),
        [b'<', b'=', ..] => (Token::Compare(LessEqual), 2),
        [b'>', b'=', ..] => (Token::Compare(GreaterEqual), 2),
        [b'=', b'=', ..] => (Token::Compare(Equal), 2),
        [b'!', b'=', ..] => (Token::Compare(NotEqual), 2),
        [b':', b'=', ..] => (Token::Define, 2),
        [b'<', ..] => (Token::Compare(Less), 1),
        [b'>', ..] => (Token::Compare(Greater), 1),
        [b'=', ..] => (Token::Assign, 1),
        [b'+', ..] => (Token::Plus, 1),
        [b'-', ..] => (Token::Minus, 1),
        [b'*', ..] => (Token::Star, 1),
        [b'/', ..] => (Token::Binary(Divide), 1),
        [b'%', ..] => (Token::Binary(Remainder), 1),
        [b'&', ..] => (Token::Binary(BitAnd), 1),
        [b'|', ..] => (Token::Binary(BitOr), 1),
        [b'^', ..] => (Token::Binary(BitXor), 1),
        _ => match text.chars().next().unwrap_or_default() {
            letter if unicode_ident::is_xid_start(letter) => (Token::Name, name_length(text)),
            sign => (Token::Sign(sign), sign.len_utf8()),
        },
    }
}

fn name_length(text: &str) -> usize {
    text.find(|c| !is_name_part(c)).unwrap_or(text.len())
}

/// A number takes the letters that follow it along, so that `2x` is refused as a whole.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut length = 1;
    while let Some(&byte) = bytes.get(length) {
        let signs_exponent = matches!((bytes[length - 1], byte), (b'e' | b'E', b'+' | b'-'));
        if !(byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_' || signs_exponent) {
            break;
        }
        length += 1;
    }
    length
}

fn literal(text: &str) -> Option<Expr> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        let unsigned = || Some(Expr::constant(Scalar::UInt64, Constant::UInt(text.parse().ok()?)));
        return text.parse().ok().map(Expr::Int).or_else(unsigned);
    }
    let digits = text.trim_end_matches(['f', 'F', 'j', 'J']);
    let value = Real(digits.parse().ok().filter(|value: &f64| value.is_finite())?);
    Some(match &text.as_bytes()[digits.len()..] {
        [] => Expr::Float(value),
        [b'f' | b'F'] => Expr::constant(Scalar::Float32, Constant::Float(value)),
        [b'j' | b'J'] => Expr::node(Op::Complex(Real(0.0), value), []),
        b"fj" | b"jf" => Expr::constant(Scalar::Complex64, Constant::Complex(Real(0.0), value)),
        _ => return None,
    })
}
