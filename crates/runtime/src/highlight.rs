//! Colours C, OpenCL C and CUDA for a terminal.

const KEYWORDS: &str = "break case const continue default do else enum extern for goto if inline restrict return sizeof \
                        static struct switch typedef union volatile while";
const TYPES: &str = "bool char double float half int long short signed size_t uchar uint ulong unsigned ushort void";

const GREY: &str = "90";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const BLUE: &str = "34";
const CYAN: &str = "36";

/// `code` with ANSI colours. Removing the escapes gives `code` back.
pub fn highlight(code: &str) -> String {
    let mut coloured = String::with_capacity(2 * code.len());
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let (length, colour) = next_token(rest, first);
        let token;
        (token, rest) = rest.split_at(length);
        match colour {
            Some(colour) => coloured.extend(["\x1b[", colour, "m", token, "\x1b[0m"]),
            None => coloured.push_str(token),
        }
    }
    coloured
}

/// The length and colour of the token at the start of `text`.
fn next_token(text: &str, first: char) -> (usize, Option<&'static str>) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let run = |belongs: &dyn Fn(char) -> bool| text.find(|c| !belongs(c)).unwrap_or(text.len());
    match first {
        '/' if text.starts_with("//") => (run(&|c| c != '\n'), Some(GREY)),
        '/' if text.starts_with("/*") => {
            (text[2..].find("*/").map_or(text.len(), |end| end + 4), Some(GREY))
        }
        '#' => (run(&|c| c == '#' || is_word(c)), Some(YELLOW)),
        '"' | '\'' => (quoted_length(text, first), Some(RED)),
        '0'..='9' => (run(&|c| c == '.' || is_word(c)), Some(CYAN)),
        _ if is_word(first) => {
            let length = run(&is_word);
            (length, word_colour(&text[..length]))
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

fn word_colour(word: &str) -> Option<&'static str> {
    let is_among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    let scalar = word.trim_end_matches("_t").trim_end_matches(|c: char| c.is_ascii_digit());
    if word.starts_with("__") || is_among(KEYWORDS, word) {
        Some(BLUE)
    } else {
        (is_among(TYPES, word) || is_among(TYPES, scalar)).then_some(GREEN)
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
