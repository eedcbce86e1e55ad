//! The steps that made a kernel.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::Name;

/// A step that a kernel went through. It displays as the call that the user made.
pub trait AppliedStep: Any + fmt::Display + Send + Sync {
    /// Whether the step made, tagged, moved or renamed the loop, array or statement `name`.
    fn concerns(&self, _name: Name) -> bool {
        false
    }
}

/// A direct edit or a callback is remembered by name alone.
impl AppliedStep for Name {}

/// A kernel's steps. Copies share their past, and history takes no part in equality.
#[derive(Clone, Default)]
pub struct History(Option<Arc<Link>>);

struct Link {
    step: Box<dyn AppliedStep>,
    earlier: History,
}

impl History {
    /// Remembers `step` as the latest.
    pub fn push(&mut self, step: impl AppliedStep) {
        let earlier = std::mem::take(self);
        self.0 = Some(Arc::new(Link { step: Box::new(step), earlier }));
    }

    /// Whether the user edited the kernel directly, which may have broken an invariant.
    pub fn has_direct_edit(&self) -> bool {
        self.latest_first().any(|step| (step as &dyn Any).is::<Name>())
    }

    /// The steps, latest first.
    pub fn latest_first(&self) -> impl Iterator<Item = &dyn AppliedStep> {
        std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref())
            .map(|link| &*link.step)
    }
}

/// Unlinks in a loop, so that a long history does not overflow the stack.
impl Drop for History {
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Arc::into_inner) {
            self.0 = link.earlier.0.take();
        }
    }
}

impl PartialEq for History {
    fn eq(&self, _: &History) -> bool {
        true
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.latest_first().map(ToString::to_string)).finish()
    }
}
