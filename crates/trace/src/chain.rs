//! Two tools as one.

use crate::abi::{Greeting, Kind, Span};
use crate::library::Library;
use crate::open_spans::OpenSpans;
use crate::{Event, Result, Tool};

/// A tool and the one after it. The first is innermost, so its clock leaves out the other's work.
pub(crate) struct Chain {
    first: Box<dyn Tool>,
    next: Box<dyn Tool>,
    open: OpenSpans<(u64, u64)>,
}

impl Chain {
    pub(crate) fn of(first: impl Tool + 'static, next: impl Tool + 'static) -> Box<dyn Tool> {
        Box::new(Self { first: Box::new(first), next: Box::new(next), open: OpenSpans::default() })
    }

    /// `first`, with the library after it in `KOKKOS_TOOLS_LIBS` if there is one.
    pub(crate) fn starting_with(
        first: impl Tool + 'static,
        greeting: Greeting,
    ) -> Result<Box<dyn Tool>> {
        Ok(match Library::listed(greeting.onward())? {
            Some(next) => Self::of(first, next),
            None => Box::new(first),
        })
    }
}

impl Tool for Chain {
    fn needs_fences(&self) -> bool {
        self.first.needs_fences() || self.next.needs_fences()
    }

    fn watches(&self, kind: Kind) -> bool {
        self.first.watches(kind) || self.next.watches(kind)
    }

    fn begin(&self, span: &Span<'_>) -> u64 {
        let next = self.next.begin(span);
        self.open.open((self.first.begin(span), next))
    }

    fn end(&self, kind: Kind, id: u64) {
        if let Some((first, next)) = self.open.close(id) {
            self.first.end(kind, first);
            self.next.end(kind, next);
        }
    }

    fn notice(&self, event: &Event<'_>) {
        self.next.notice(event);
        self.first.notice(event);
    }
}
