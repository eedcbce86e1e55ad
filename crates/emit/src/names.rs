//! The spelling of users' names. One changes only if the target would not take it.
//!
//! Every name that the printer makes up starts with `ww_`, and users' names are kept clear of that.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashSet;
use warpwright_ir::{FreshNames, Name, NameMap};
use warpwright_lower::{Program, Stmt};

use crate::dialect::Dialect;

/// Functions of C's library, which compilers know even without a header.
const C_LIBRARY: &str = "abort abs acos acosh alloca asin asinh atan atan2 atanh atof atoi bcopy bsearch bzero cabs calloc \
    carg cbrt ceil cexp clock conj copysign cos cosh div drem erf erfc exit exp exp10 exp2 expm1 fabs fdim ffs finite \
    floor fma fmax fmin fmod fork free frexp gamma hypot ilogb index isfinite isinf isnan isnormal j0 j1 labs ldexp \
    lgamma llabs log log10 log1p log2 logb lrint lround main malloc memcmp memcpy memmove memset modf nan nearbyint \
    nextafter pow putchar puts qsort rand random realloc remainder remove remquo rename rewind rint round rsqrt scalb \
    scalbn signbit sin sincos sinh sqrt srand strlen system tan tanh tgamma trunc y0 y1";

pub(crate) struct Names<'p> {
    program: &'p Program,
    dialect: &'static Dialect,
    spellings: NameMap<&'static str>,
    /// All names in the program. Most programs never need it.
    taken: Option<FreshNames>,
    /// The functions and tables of all programs so far.
    at_file_scope: FxHashSet<Name>,
    /// The names to take back from the preprocessor.
    pub possible_macros: BTreeSet<&'static str>,
}

impl<'p> Names<'p> {
    pub fn new(program: &'p Program, dialect: &'static Dialect) -> Names<'p> {
        Names {
            program,
            dialect,
            spellings: NameMap::default(),
            taken: None,
            at_file_scope: FxHashSet::default(),
            possible_macros: BTreeSet::new(),
        }
    }

    pub fn start(&mut self, program: &'p Program) {
        (self.program, self.taken) = (program, None);
        self.spellings.clear();
    }

    /// The spelling of a variable, a loop or a member.
    #[inline]
    pub fn spelling(&mut self, name: Name) -> &'static str {
        if let Some(known) = self.spellings.get(&name) {
            return known;
        }
        let spelling = if self.is_usable(&name) { name } else { self.replacement(&name) }.as_str();
        self.spellings.insert(name, spelling);
        self.possible_macros.extend(looks_like_macro(spelling).then_some(spelling));
        spelling
    }

    /// Chooses the spelling of a table.
    pub fn add_table(&mut self, name: Name) {
        let spelling = self.claim(name, true);
        self.spellings.insert(name, spelling);
    }

    /// The spelling of a function that would like this name. No parameter of its callers may hide it.
    pub fn function(&mut self, name: Name) -> String {
        let temporaries = self.program.temporaries.iter().map(|temporary| &temporary.parameter);
        let is_hidden = self
            .program
            .parameters
            .iter()
            .chain(temporaries)
            .any(|parameter| parameter.name == name);
        self.claim(name, !is_hidden).to_owned()
    }

    /// A name at file scope: `name` itself if that is allowed and free.
    fn claim(&mut self, name: Name, is_allowed: bool) -> &'static str {
        let mut claimed = name;
        if !is_allowed || !self.is_usable(&name) || self.is_in_library(&name) {
            claimed = self.replacement(&name);
        }
        while !self.at_file_scope.insert(claimed) {
            claimed = self.replacement(&name);
        }
        self.possible_macros.extend(looks_like_macro(&claimed).then_some(claimed.as_str()));
        claimed.as_str()
    }

    /// The user's text, in which those of `uses` that are renamed have their new spelling.
    pub fn in_text(&mut self, text: &str, uses: &[Name]) -> String {
        let (mut renamed, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(first) = rest.chars().next() {
            let (token, after) = rest.split_at(token_length(rest, first));
            let is_member = renamed.trim_end().ends_with('.') || renamed.trim_end().ends_with("->");
            let used = uses.iter().find(|name| name.as_str() == token).filter(|_| !is_member);
            renamed.push_str(used.map_or(token, |&name| self.spelling(name)));
            rest = after;
        }
        renamed
    }

    fn is_usable(&self, name: &str) -> bool {
        let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && name.starts_with(|first: char| !first.is_ascii_digit());
        is_identifier && !is_reserved_in_c(name) && !(self.dialect.reserves)(name)
    }

    fn is_in_library(&self, name: &str) -> bool {
        let stem = name.strip_suffix(['f', 'l']).unwrap_or(name);
        let has = |words: &str| {
            words.contains(stem) && words.split(' ').any(|word| word == name || word == stem)
        };
        has(C_LIBRARY) || has(self.dialect.library) || name.ends_with("_entry")
    }

    #[cold]
    fn replacement(&mut self, name: &str) -> Name {
        let mut ascii = String::new();
        for letter in name.chars() {
            match letter {
                '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => ascii.push(letter),
                _ => _ = write!(ascii, "u{:04x}", u32::from(letter)),
            }
        }
        ascii.push_str(if ascii == name { "_" } else { "" });
        if !self.is_usable(&ascii) || !self.is_usable(&format!("{ascii}_0")) {
            ascii.insert_str(0, "v_");
        }
        self.taken.get_or_insert_with(|| names_in(self.program)).fresh(&ascii)
    }
}

/// The length of the word, quoted text or other character that starts `text`.
fn token_length(text: &str, first: char) -> usize {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    if in_word(first) {
        return text.find(|letter| !in_word(letter)).unwrap_or(text.len());
    }
    let mut is_escaped = false;
    let closes = |letter: char| {
        let closes = (letter == first && !is_escaped) || letter == '\n';
        is_escaped = letter == '\\' && !is_escaped;
        closes
    };
    if first == '"' {
        text[1..].find(closes).map_or(text.len(), |end| end + 2)
    } else {
        first.len_utf8()
    }
}

fn names_in(program: &Program) -> FreshNames {
    let mut names = vec![program.name];
    names.extend(program.parameters.iter().map(|parameter| parameter.name));
    names.extend(program.temporaries.iter().map(|temporary| temporary.parameter.name));
    names.extend(program.tables.iter().map(|table| table.name));
    for routine in &program.routines {
        names.push(routine.name);
        names.extend(routine.parameters.iter().map(|parameter| parameter.name));
        names.extend(routine.declarations.iter().map(|declaration| declaration.name));
        for outer in &routine.body {
            outer.for_each(&mut |stmt| match stmt {
                Stmt::Let { name, .. } => names.push(*name),
                Stmt::For(nest) => names.push(nest.name),
                _ => {}
            });
        }
    }
    names.into_iter().collect()
}

/// Whether the name is a keyword, a type or a macro in the whole family of languages, or one of ours.
fn is_reserved_in_c(name: &str) -> bool {
    let is_keyword = matches!(
        name,
        "alignas"
            | "alignof"
            | "asm"
            | "assert"
            | "auto"
            | "break"
            | "case"
            | "const"
            | "constexpr"
            | "continue"
            | "default"
            | "defined"
            | "do"
            | "else"
            | "enum"
            | "extern"
            | "false"
            | "for"
            | "goto"
            | "if"
            | "inline"
            | "nullptr"
            | "register"
            | "restrict"
            | "return"
            | "signed"
            | "sizeof"
            | "static"
            | "static_assert"
            | "struct"
            | "switch"
            | "thread_local"
            | "true"
            | "typedef"
            | "typeof"
            | "union"
            | "unsigned"
            | "void"
            | "volatile"
            | "while"
            | "min"
            | "max"
            | "jn"
            | "yn"
            | "printf"
            | "size_t"
            | "ptrdiff_t"
            | "intptr_t"
            | "uintptr_t"
            | "wchar_t"
            | "event_t"
            | "sampler_t"
            | "NULL"
            | "EOF"
            | "NAN"
            | "INFINITY"
            | "FILE"
            | "linux"
            | "unix"
    );
    let stem = name
        .strip_suffix("_t")
        .unwrap_or(name)
        .trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_type = matches!(
        stem,
        "bool"
            | "char"
            | "uchar"
            | "short"
            | "ushort"
            | "int"
            | "uint"
            | "long"
            | "ulong"
            | "longlong"
            | "ulonglong"
            | "half"
            | "float"
            | "double"
            | "complex"
    );
    let is_implementations = matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]);
    is_keyword || is_type || is_implementations || name.starts_with("ww_")
}

/// `M_PI`, `PATH_MAX`, `BUFSIZ`: headers differ in which of these they define.
fn looks_like_macro(name: &str) -> bool {
    let is_capitals = || !name.contains(char::is_lowercase);
    let is_tagged = || name.as_bytes().get(1) == Some(&b'_') && name.len() > 6;
    name.starts_with(char::is_uppercase)
        && (name.len() >= 4 || name == "M_E")
        && (is_capitals() || is_tagged())
}
