//! Cuts a line of LLVM text into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// A keyword or a number.
    Word(&'t str),
    /// `%name`
    Local(&'t str),
    /// `@name`
    Global(&'t str),
    /// `!name`
    Metadata(&'t str),
    /// What stands between quotes, still escaped.
    Text(&'t str),
    Sign(char),
}

impl<'t> Token<'t> {
    pub fn global(self) -> Option<&'t str> {
        if let Token::Global(name) = self { Some(name) } else { None }
    }
}

pub(super) fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let first = rest.chars().next().filter(|&first| first != ';')?;
        let after = &rest[first.len_utf8()..];
        let token;
        (token, rest) = match first {
            '%' => name(after, Token::Local),
            '@' => name(after, Token::Global),
            '!' if after.starts_with(is_in_word) => name(after, Token::Metadata),
            '"' => name(rest, Token::Text),
            _ if is_in_word(first) => name(rest, Token::Word),
            _ => (Token::Sign(first), after),
        };
        Some(token)
    })
}

/// The plain or quoted name at the start of `text`, and what follows it.
fn name<'t>(text: &'t str, token: fn(&'t str) -> Token<'t>) -> (Token<'t>, &'t str) {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len())),
    };
    (token(name), rest)
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$' | '-' | '+' | '#')
}

/// The bytes that quoted text stands for.
pub(super) fn unescaped_bytes(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = escape.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

/// A name as the source spells it.
pub(crate) fn unescaped(text: &str) -> String {
    String::from_utf8_lossy(&unescaped_bytes(text)).into_owned()
}
