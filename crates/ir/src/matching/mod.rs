//! Queries that select statements, and uses of rules within them.

mod parse;
mod stack;

use std::fmt;

use glob::Pattern;

pub use stack::{RuleUse, StackMatch, StackPart};

use crate::{Diagnostic, Foreign, Kernel, Name, Result, Statement, Tag};

/// A query such as `id:load* and not writes:tile`. The empty text selects everything.
#[derive(Clone, Debug, Default)]
pub enum Match {
    /// Everything.
    #[default]
    All,
    /// `id:`, `tag:` and the like: some name of that kind fits the glob.
    Named(MatchKey, Glob),
    /// It carries this very tag.
    Tagged(Tag),
    /// Each of these matches.
    And(Vec<Match>),
    /// One of these matches.
    Or(Vec<Match>),
    /// This does not match.
    Not(Box<Match>),
    /// The user's object, which offers [`Matcher`], decides.
    Callback(Foreign),
}

/// The kinds of name that a query can ask about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchKey {
    /// A statement's id, or a rule's name.
    Id,
    /// The tags that are words.
    Tag,
    /// The loops around a statement.
    Iname,
    /// The names that a statement reads.
    Reads,
    /// The variables that a statement stores to.
    Writes,
    /// The kernel's name.
    InKernel,
}

/// A user's test of a statement.
pub trait Matcher {
    /// Whether it selects `statement`, or the place in it that `uses` lead to, outermost first.
    fn matches(&self, kernel: &Kernel, statement: &Statement, uses: &[RuleUse]) -> Result<bool>;
}

/// A name in which `*` stands for any text, `?` for any character, and `[ab]` or `[!ab]` for some.
#[derive(Clone, Debug)]
pub struct Glob {
    text: Name,
    pattern: Option<Pattern>,
}

impl Match {
    /// Whether it selects `statement`.
    pub fn matches(&self, kernel: &Kernel, statement: &Statement) -> Result<bool> {
        self.matches_last(kernel, statement, &[])
    }

    /// The positions of the statements that it selects.
    pub fn select(&self, kernel: &Kernel) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for (position, statement) in kernel.statements.iter().enumerate() {
            if self.matches(kernel, statement)? {
                positions.push(position);
            }
        }
        Ok(positions)
    }

    /// The query for the statement `id`.
    pub fn id(id: Name) -> Match {
        Match::Named(MatchKey::Id, Glob::new(id))
    }

    /// Whether it selects the last of `uses`, or the statement if there are none.
    fn matches_last(
        &self,
        kernel: &Kernel,
        statement: &Statement,
        uses: &[RuleUse],
    ) -> Result<bool> {
        let tags = uses.last().map_or(&statement.tags, |used| &used.tags);
        let any_gives = |queries: &[Match], answer: bool| -> Result<bool> {
            for query in queries {
                if query.matches_last(kernel, statement, uses)? == answer {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Ok(match self {
            Match::All => true,
            Match::Named(key, glob) => match (key, uses.last()) {
                (MatchKey::InKernel, _) => glob.matches(kernel.name),
                (MatchKey::Tag, _) => glob.matches_any(tags.words()),
                (MatchKey::Id, Some(used)) => glob.matches(used.rule),
                (_, Some(_)) => false,
                (MatchKey::Id, None) => glob.matches(statement.id),
                (MatchKey::Iname, None) => glob.matches_any(&statement.within),
                (MatchKey::Writes, None) => glob.matches_any(statement.written()),
                (MatchKey::Reads, None) => {
                    let mut found = false;
                    statement.for_each_access(&mut |access| {
                        found = found || (!access.is_write && glob.matches(access.name));
                    });
                    found
                }
            },
            Match::Tagged(tag) => tags.contains(tag),
            Match::And(queries) => !any_gives(queries, false)?,
            Match::Or(queries) => any_gives(queries, true)?,
            Match::Not(query) => !query.matches_last(kernel, statement, uses)?,
            Match::Callback(matcher) => ask(matcher, kernel, statement, uses)?,
        })
    }
}

fn ask(object: &Foreign, kernel: &Kernel, statement: &Statement, uses: &[RuleUse]) -> Result<bool> {
    let not_a_query = || Diagnostic::error(format!("`{object:?}` is not a query"));
    object.as_matcher().ok_or_else(not_a_query)?.matches(kernel, statement, uses)
}

impl MatchKey {
    /// Every key.
    pub const ALL: [MatchKey; 6] = [
        MatchKey::Id,
        MatchKey::Tag,
        MatchKey::Iname,
        MatchKey::Reads,
        MatchKey::Writes,
        MatchKey::InKernel,
    ];

    /// The word before the colon.
    pub fn word(self) -> &'static str {
        ["id", "tag", "iname", "reads", "writes", "in_kernel"][self as usize]
    }
}

impl Glob {
    /// The glob with this text.
    pub fn new(text: Name) -> Glob {
        // `Pattern` gives `**` a meaning for paths. A text that is no pattern stands for itself.
        let single_stars = || {
            let mut characters: Vec<char> = text.chars().collect();
            characters.dedup_by(|next, previous| (*next, *previous) == ('*', '*'));
            Pattern::new(&String::from_iter(characters)).ok()
        };
        Glob { text, pattern: text.contains(['*', '?', '[']).then(single_stars).flatten() }
    }

    /// Whether `name` fits.
    pub fn matches(&self, name: Name) -> bool {
        self.pattern.as_ref().map_or(self.text == name, |pattern| pattern.matches(&name))
    }

    /// Whether it has no wildcard.
    pub fn is_plain(&self) -> bool {
        self.pattern.is_none()
    }

    /// Its text.
    pub fn text(&self) -> Name {
        self.text
    }

    fn matches_any(&self, names: impl IntoIterator<Item = Name>) -> bool {
        names.into_iter().any(|name| self.matches(name))
    }
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut joined = |queries: &[Match], word: &str| {
            let texts: Vec<String> = queries.iter().map(Match::to_string).collect();
            write!(f, "({})", texts.join(word))
        };
        match self {
            Match::And(queries) if !queries.is_empty() => joined(queries, " and "),
            Match::Or(queries) if !queries.is_empty() => joined(queries, " or "),
            Match::All | Match::And(_) => f.write_str("all"),
            Match::Or(_) => f.write_str("(not all)"),
            Match::Named(key, glob) => write!(f, "{}:{}", key.word(), glob.text),
            Match::Tagged(Tag::Word(word)) => write!(f, "tag:{word}"),
            Match::Tagged(tag) => write!(f, "<tagged {tag}>"),
            Match::Not(query) => write!(f, "(not {query})"),
            Match::Callback(matcher) => write!(f, "<{matcher:?}>"),
        }
    }
}
