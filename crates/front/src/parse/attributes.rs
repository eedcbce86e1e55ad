//! The attributes of a statement or a `with` block: `{id=load, dep=a:b}`.

use std::ops::Range;
use std::sync::Arc;

use warpwright_ir::{
    Action, Atomicity, Diagnostic, ErrorKind, Name, Origin, Result, Scope, Source, SyncScope, Tag,
};

use super::Parser;
use super::layout::split_outside_brackets;
use crate::Draft;

const KEYS: [&str; 17] = [
    "id",
    "id_prefix",
    "dep",
    "dep_query",
    "nosync",
    "no_sync_with",
    "nosync_query",
    "inames",
    "dup",
    "if",
    "priority",
    "tags",
    "groups",
    "conflicts",
    "atomic",
    "init",
    "mem_kind",
];

impl Parser<'_> {
    /// Gives `draft` the attributes in the braces that open here.
    pub(super) fn attributes(&mut self, draft: &mut Draft) -> Result<()> {
        let rest = self.rest();
        let length = rest.find(['{', '}']).filter(|&end| rest[end..].starts_with('}'));
        let length = length.ok_or_else(|| self.error_here("this `{` has no `}`"))?;
        let start = self.advance_past(length + 1).start;
        let inside = Piece { source: self.source(), span: start..start + length };
        inside.split(',').try_for_each(|attribute| attribute.apply(draft))
    }
}

/// Some of the text between the braces.
#[derive(Clone)]
struct Piece<'s> {
    source: &'s Arc<Source>,
    span: Range<usize>,
}

impl<'s> Piece<'s> {
    fn text(&self) -> &'s str {
        &self.source.text[self.span.clone()]
    }

    fn name(&self) -> Name {
        Name::new(self.text())
    }

    /// The bytes `part` of it, without the spaces around them.
    fn part(&self, part: Range<usize>) -> Piece<'s> {
        let text = &self.text()[part.clone()];
        let start = self.span.start + part.end - text.trim_start().len();
        Piece { source: self.source, span: start..start + text.trim().len() }
    }

    /// The parts between `separator`s, less the empty ones.
    fn split(&self, separator: char) -> impl Iterator<Item = Piece<'s>> {
        let mut next = 0;
        let parts = split_outside_brackets(self.text(), separator).map(move |text| {
            let start = next;
            next += text.len() + 1;
            self.part(start..start + text.len())
        });
        parts.filter(|part| !part.span.is_empty())
    }

    fn split_once(&self, separator: &str) -> (Piece<'s>, Option<Piece<'s>>) {
        match self.text().find(separator) {
            Some(at) => (self.part(0..at), Some(self.part(at + separator.len()..self.span.len()))),
            None => (self.clone(), None),
        }
    }

    /// Whether it starts with `mark`, and what follows that.
    fn marked(&self, mark: char) -> (bool, Piece<'s>) {
        let is_marked = self.text().starts_with(mark);
        (is_marked, self.part(usize::from(is_marked)..self.span.len()))
    }

    fn names(&self) -> Vec<Name> {
        self.split(':').map(|part| part.name()).collect()
    }

    fn place(&self, error: Diagnostic) -> Diagnostic {
        error.with_kind(ErrorKind::Syntax).at(&Origin::new(self.source, self.span.clone()), "")
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.place(Diagnostic::error(message))
    }

    fn apply(&self, draft: &mut Draft) -> Result<()> {
        let (key, value) = self.split_once("=");
        if !KEYS.contains(&key.text()) {
            let error =
                key.place(Diagnostic::unknown("attribute", key.text(), KEYS.map(Name::new)));
            return Err(match value {
                None => error.help("separate the items of a list with `:`, as in `dep=a:b`"),
                Some(_) => error,
            });
        }
        match (key.text(), value) {
            ("atomic", None) => key.make_atomic(draft, Atomicity::Update),
            ("init", None) => key.make_atomic(draft, Atomicity::Init),
            (key, None) => Err(self.error(format!("`{key}` needs a value: `{key}=…`"))),
            (key, Some(value)) => value.set(key, draft),
        }
    }

    /// Makes this the value of the attribute `key`.
    fn set(&self, key: &str, draft: &mut Draft) -> Result<()> {
        let statement = &mut draft.statement;
        match key {
            "id" | "id_prefix" => {
                (statement.id, draft.id_is_prefix) = (self.id()?, key == "id_prefix")
            }
            "dep" => {
                let (is_final, ids) = self.marked('*');
                statement.depends_on_is_final |= is_final;
                statement.depends_on.extend(ids.names());
            }
            "dep_query" => draft.dependency_queries.push(self.text().into()),
            "nosync" | "no_sync_with" => {
                for part in self.split(':') {
                    let (id, scope) = part.scoped()?;
                    statement.no_sync_with.push((id.name(), scope));
                }
            }
            "nosync_query" => {
                let (query, scope) = self.scoped()?;
                draft.no_sync_queries.push((query.text().into(), scope));
            }
            "inames" => {
                let (adds, loops) = self.marked('+');
                statement.within_is_final |= !adds;
                statement.within.extend(loops.names());
            }
            "dup" => draft.duplicates.extend(self.split(':').map(|part| {
                let (old, new) = part.split_once("->");
                (old.name(), new.map(|new| new.name()))
            })),
            "if" => {
                for part in self.split(':') {
                    statement.predicates.push(Parser::whole(self.source, part.span, Parser::expr)?);
                }
            }
            "priority" => {
                statement.priority =
                    self.text().parse().map_err(|_| self.error("a priority is a whole number"))?
            }
            "tags" => self.names().into_iter().for_each(|word| statement.tags.insert(tag(word))),
            "groups" => statement.groups.extend(self.names()),
            "conflicts" => statement.conflicts_with_groups.extend(self.names()),
            "mem_kind" => self.set_memory(&mut statement.action)?,
            _ if (key, self.text()) == ("atomic", "init") => {
                self.make_atomic(draft, Atomicity::Init)?
            }
            _ => return Err(self.error("write `atomic` for an update, or `atomic=init`")),
        }
        Ok(())
    }

    fn id(&self) -> Result<Name> {
        let is_reserved = |c: char| c.is_whitespace() || "*?[]:=@".contains(c);
        if self.span.is_empty() || self.text().contains(is_reserved) {
            return Err(self
                .error(format!("`{}` cannot be a statement's id", self.text()))
                .help("an id is one word, and attributes have commas between them"));
        }
        Ok(self.name())
    }

    /// `something@scope`
    fn scoped(&self) -> Result<(Piece<'s>, SyncScope)> {
        let (subject, scope) = self.split_once("@");
        let scope = match scope.as_ref().map(Piece::text) {
            None | Some("any") => SyncScope::Any,
            Some("local") => SyncScope::Local,
            Some("global") => SyncScope::Global,
            Some(_) => return Err(self.error("the scope after `@` is `local`, `global` or `any`")),
        };
        Ok((subject, scope))
    }

    fn set_memory(&self, action: &mut Action) -> Result<()> {
        let Action::Barrier { memory, .. } = action else {
            return Err(self.error("only a barrier has a `mem_kind`"));
        };
        *memory = match self.text().to_ascii_lowercase().as_str() {
            "local" => Scope::Local,
            "global" => Scope::Global,
            _ => return Err(self.error("`mem_kind` is `local` or `global`")),
        };
        Ok(())
    }

    fn make_atomic(&self, draft: &mut Draft, kind: Atomicity) -> Result<()> {
        let Action::Assign { atomicity, .. } = &mut draft.statement.action else {
            return Err(self.error("only an assignment to one variable can be atomic"));
        };
        *atomicity = Some(kind);
        Ok(())
    }
}

fn tag(word: Name) -> Tag {
    if word.as_str() == "!streaming_store" { Tag::StreamingStore } else { Tag::Word(word) }
}
