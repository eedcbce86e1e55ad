//! A kernel after some steps that change its form, so that a recipe can be asked about the result.

use std::borrow::Cow;

use warpwright_ir::Result;
use warpwright_transform::Step;

use super::Recipe;
use crate::{Candidate, Request, Steps};

pub(super) struct Draft<'r> {
    /// The request for the kernel after the steps.
    pub request: Cow<'r, Request>,
    steps: Vec<Step>,
}

impl<'r> Draft<'r> {
    /// The kernel as it is.
    pub fn new(request: &'r Request) -> Draft<'r> {
        Draft { request: Cow::Borrowed(request), steps: Vec::new() }
    }

    /// The draft after more steps.
    pub fn then(&self, steps: impl Into<Vec<Step>>) -> Result<Draft<'r>> {
        let steps = steps.into();
        let request = Cow::Owned(self.request.after(&steps)?);
        Ok(Draft { request, steps: [self.steps.clone(), steps].concat() })
    }

    /// Its steps, to which more may be added.
    pub fn steps(&self) -> Steps {
        let mut steps = self.request.steps();
        self.steps.iter().for_each(|step| steps.push(step.clone()));
        steps
    }

    /// What `recipe` proposes for it, as candidates for the original kernel.
    pub fn propose(&self, recipe: Recipe) -> Vec<Candidate> {
        let mut candidates = recipe(&self.request);
        for candidate in &mut candidates {
            candidate.steps.splice(..0, self.steps.iter().cloned());
        }
        candidates
    }

    /// The same, told from the original kernel's own candidates by a `parameter` and a `note`.
    pub fn propose_as(&self, parameter: &str, note: &str, recipe: Recipe) -> Vec<Candidate> {
        let marked = self.propose(recipe).into_iter().map(|candidate| {
            let reason = format!("{note}; {}", candidate.reason);
            Candidate { reason, ..candidate }.with(parameter, 1)
        });
        marked.collect()
    }
}
