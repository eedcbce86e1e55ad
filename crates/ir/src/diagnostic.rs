//! Errors that name the cause, the place and the fix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{Foreign, Name};

/// The result of anything that can refuse its input.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// A refusal. It displays as its message, the source lines at fault, and any help.
#[derive(Clone)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    places: Vec<(Arc<Source>, Range<usize>, String)>,
    notes: Vec<String>,
    help: Vec<String>,
    is_unknown_name: bool,
}

/// What went wrong, for callers that react to it. Python maps each kind to an exception class.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    /// None of the others.
    General,
    /// Text that does not parse.
    Syntax,
    /// An access out of bounds, or with the wrong number of indices.
    Index,
    /// A name that nothing declares.
    MissingDefinition,
    /// A dependence across groups with no global barrier.
    MissingBarrier,
    /// Two accesses that conflict, with no dependency between their statements.
    AccessNotOrdered,
    /// Statements that depend on each other.
    DependencyCycle,
    /// A type that cannot be inferred.
    TypeInference,
    /// A statement that no loop nest can hold.
    Unschedulable,
    /// A reduction that cannot become a scan.
    NotTriangular,
    /// A size that must be known when compiling, and is not.
    NotStatic,
    /// An expression that must be affine, and is not.
    NotAffine,
    /// An operand or argument of the wrong type.
    Type,
    /// An argument of the right type with a wrong value or shape.
    Value,
    /// A size that a count needs, and that has no value.
    MissingSize,
    /// An input past a stated limit.
    Limit,
    /// A missing compiler or a failed build.
    Build,
    /// A missing driver or a failure on the device.
    Device,
    /// A fault in Warpwright itself.
    Bug,
    /// What a user's callback raised.
    Callback(Foreign),
}

/// A text that the user wrote.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// A file name, or what the text is ("instructions", "domain").
    pub name: String,
    /// The line number of the text's first line.
    pub first_line: usize,
    /// The text.
    pub text: String,
}

impl Source {
    /// A text that starts on line 1.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), first_line: 1, text: text.into() })
    }
}

/// Where something was written, if it came from text. It takes no part in equality.
#[derive(Clone, Default)]
pub struct Origin(Option<(Arc<Source>, Range<usize>)>);

impl Origin {
    /// The bytes `span` of `source`.
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Origin {
        Origin(Some((Arc::clone(source), span)))
    }

    /// The first use of `word` here, or all of this place if there is none.
    pub fn narrowed_to(&self, word: &str) -> Origin {
        let Some((source, span)) = &self.0 else { return Origin::default() };
        let text = source.text.get(span.clone()).unwrap_or_default();
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let found = text.match_indices(word).map(|(at, _)| at).find(|&at| {
            !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
        });
        let narrowed = found.map(|at| span.start + at..span.start + at + word.len());
        Origin::new(source, narrowed.unwrap_or_else(|| span.clone()))
    }

    /// Whether there is a text to point at.
    pub fn is_known(&self) -> bool {
        self.0.is_some()
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Origin) -> bool {
        true
    }
}

impl Eq for Origin {}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map(|(_, span)| span).fmt(f)
    }
}

impl Diagnostic {
    /// A refusal of the given kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        let (places, notes, help) = (vec![], vec![], vec![]);
        Diagnostic(Box::new(Details { kind, message, places, notes, help, is_unknown_name: false }))
    }

    /// A refusal of no special kind.
    #[cold]
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(ErrorKind::General, message)
    }

    /// A broken invariant of our own.
    #[cold]
    pub fn bug(message: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(ErrorKind::Bug, format!("internal error: {message}"))
            .help("this is a fault in Warpwright; please report it with the kernel")
    }

    /// There is no `what` ("loop", "array") called `name`; suggests the nearest of `known`.
    #[cold]
    pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = Name>) -> Diagnostic {
        const LISTED: usize = 12;
        let mut known: Vec<Name> = known.into_iter().collect();
        known.sort_unstable();
        let error =
            Diagnostic::error(format!("there is no {what} named `{name}`")).about_unknown_name();
        let distances = known.iter().map(|other| (strsim::osa_distance(name, other), other));
        match distances.min() {
            Some((distance, nearest)) if 3 * distance <= name.len() => {
                error.help(format!("did you mean `{nearest}`?"))
            }
            Some(_) if known.len() <= LISTED => {
                let listed: Vec<&str> = known.iter().map(|name| name.as_str()).collect();
                error.help(format!("the choices are: {}", listed.join(", ")))
            }
            _ => error,
        }
    }

    /// Points at a place in the user's text, if it is known.
    pub fn at(mut self, origin: &Origin, label: impl Into<String>) -> Diagnostic {
        if let Some((source, span)) = &origin.0 {
            self.0.places.push((Arc::clone(source), span.clone(), label.into()));
        }
        self
    }

    /// Unless it has a place: points at the name that its message quotes first, or at all of `origin`.
    pub fn within(self, origin: &Origin, label: impl Into<String>) -> Diagnostic {
        if self.has_place() {
            return self;
        }
        let place = self.subject().map_or_else(|| origin.clone(), |word| origin.narrowed_to(word));
        self.at(&place, label)
    }

    /// Adds evidence.
    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.0.notes.push(note.into());
        self
    }

    /// Adds a suggested fix.
    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help.push(help.into());
        self
    }

    /// The same refusal as another kind.
    pub fn with_kind(mut self, kind: ErrorKind) -> Diagnostic {
        self.0.kind = kind;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The first line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Marks a refusal as being for a name that the kernel lacks, and that another may have.
    pub fn about_unknown_name(mut self) -> Diagnostic {
        self.0.is_unknown_name = true;
        self
    }

    /// Whether it is [about an unknown name](Diagnostic::about_unknown_name).
    pub fn is_unknown_name(&self) -> bool {
        self.0.is_unknown_name
    }

    /// Whether it already points at some text.
    pub fn has_place(&self) -> bool {
        !self.0.places.is_empty()
    }

    /// The first `quoted` word of the message, which is what the message is about.
    fn subject(&self) -> Option<&str> {
        self.0.message.split('`').nth(1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        for (source, span, label) in &self.0.places {
            let end = source.text.ceil_char_boundary(span.end);
            let span = source.text.floor_char_boundary(span.start.min(end))..end;
            let mark =
                AnnotationKind::Primary.span(span).label((!label.is_empty()).then_some(label));
            let snippet =
                Snippet::source(&source.text).path(&source.name).line_start(source.first_line);
            let group = annotate_snippets::Group::with_level(Level::ERROR)
                .element(snippet.annotation(mark));
            write!(f, "\n{}", Renderer::plain().render(&[group]))?;
        }
        self.0.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))?;
        self.0.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}

impl From<warpwright_poly::Error> for Diagnostic {
    fn from(error: warpwright_poly::Error) -> Diagnostic {
        Diagnostic::new(ErrorKind::Limit, error.to_string())
    }
}
