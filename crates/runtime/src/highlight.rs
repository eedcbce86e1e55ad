//! Colours C, OpenCL C and CUDA.

const KEYWORDS: &str = "break case const continue default do else enum extern for goto if inline restrict return sizeof \
                        static struct switch typedef union volatile while";
const TYPES: &str = "bool char double float half int long short signed size_t uchar uint ulong unsigned ushort void";

/// The sorts of token that get a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Token {
    Comment,
    Quoted,
    Type,
    Directive,
    Keyword,
    Number,
}

/// `code` with ANSI colours. Removing the escapes gives `code` back.
pub fn highlight(code: &str) -> String {
    let mut coloured = String::with_capacity(2 * code.len());
    for (text, token) in tokens(code) {
        let colour = token.map(|token| match token {
            Token::Comment => "90",
            Token::Quoted => "31",
            Token::Type => "32",
            Token::Directive => "33",
            Token::Keyword => "34",
            Token::Number => "36",
        });
        match colour {
            Some(colour) => coloured.extend(["\x1b[", colour, "m", text, "\x1b[0m"]),
            None => coloured.push_str(text),
        }
    }
    coloured
}

/// The pieces of `code` in order, each with its sort if it gets a colour.
pub fn tokens(mut code: &str) -> impl Iterator<Item = (&str, Option<Token>)> {
    std::iter::from_fn(move || {
        let (length, token) = next_token(code, code.chars().next()?);
        let text;
        (text, code) = code.split_at(length);
        Some((text, token))
    })
}

/// The length and sort of the token at the start of `text`.
fn next_token(text: &str, first: char) -> (usize, Option<Token>) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let run = |belongs: &dyn Fn(char) -> bool| text.find(|c| !belongs(c)).unwrap_or(text.len());
    match first {
        '/' if text.starts_with("//") => (run(&|c| c != '\n'), Some(Token::Comment)),
        '/' if text.starts_with("/*") => {
            (text[2..].find("*/").map_or(text.len(), |end| end + 4), Some(Token::Comment))
        }
        '#' => (run(&|c| c == '#' || is_word(c)), Some(Token::Directive)),
        '"' | '\'' => (quoted_length(text, first), Some(Token::Quoted)),
        '0'..='9' => (run(&|c| c == '.' || is_word(c)), Some(Token::Number)),
        _ if is_word(first) => {
            let length = run(&is_word);
            (length, word_token(&text[..length]))
        }
        _ => (first.len_utf8(), None),
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    let closes = |c: char| {
        let closes = c == '\n' || c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    text[1..].find(closes).map_or(text.len(), |end| end + 2)
}

fn word_token(word: &str) -> Option<Token> {
    let is_among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    let scalar = word.trim_end_matches("_t").trim_end_matches(|c: char| c.is_ascii_digit());
    if word.starts_with("__") || is_among(KEYWORDS, word) {
        Some(Token::Keyword)
    } else {
        (is_among(TYPES, word) || is_among(TYPES, scalar)).then_some(Token::Type)
    }
}

#[cfg(test)]
mod tests {
    use super::highlight;

    #[test]
    fn tokens_get_their_colours() {
        let shown = highlight("for (int32_t é = 0; \"a\\\"b\") /* if */ float4 'x")
            .replace("\x1b[0m", ">")
            .replace("\x1b[", "<");
        assert_eq!(
            shown,
            "<34mfor> (<32mint32_t> é = <36m0>; <31m\"a\\\"b\">) <90m/* if */> <32mfloat4> <31m'x>"
        );
    }
}
