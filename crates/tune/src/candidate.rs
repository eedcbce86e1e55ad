//! What a recipe proposes, and the means to write it down.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpwright_ir::{FreshNames, Kernel, LoopTag, Name, Result, Unit};
use warpwright_runtime::executor::Alternative;
use warpwright_transform::{PrioritizeLoops, SplitIname, Step, TagInames};

use crate::AccessForm;

/// The usual values of [`Candidate::rank`]. A recipe adds a little for its lesser candidates.
pub mod rank {
    /// Made for this very shape, such as a skinny or a tiny product.
    pub const SPECIAL: u32 = 100;
    /// The usual recipe for this form of kernel.
    pub const USUAL: u32 = 200;
    /// It applies, but another recipe should be faster.
    pub const FALLBACK: u32 = 300;
    /// From the dependences alone.
    pub const GENERAL: u32 = 1000;
}

/// One way to schedule a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    /// The recipe's name.
    pub recipe: String,
    /// The settings that tell it from the recipe's other candidates.
    pub parameters: BTreeMap<String, i64>,
    /// The steps, for the unit of the request.
    pub steps: Vec<Step>,
    /// Why it suits the kernel and the machine: a phrase that follows `recipe: ` in a report.
    pub reason: String,
    /// The lowest is expected to be the fastest; see [`rank`]. Equal ranks keep their order.
    pub rank: u32,
}

impl Candidate {
    /// A candidate without parameters.
    pub fn new(
        recipe: &str,
        rank: u32,
        reason: impl Into<String>,
        steps: impl Into<Vec<Step>>,
    ) -> Candidate {
        let (recipe, parameters) = (recipe.into(), BTreeMap::new());
        Candidate { recipe, parameters, steps: steps.into(), reason: reason.into(), rank }
    }

    /// The same candidate with one more parameter.
    #[must_use]
    pub fn with(mut self, parameter: &str, value: i64) -> Candidate {
        self.parameters.insert(parameter.into(), value);
        self
    }

    /// `unit` after the steps.
    pub fn apply(&self, unit: &Unit) -> Result<Unit> {
        self.steps.iter().try_fold(unit.clone(), |unit, step| step.apply(&unit))
    }

    /// A text that is the same for the same steps of the same recipe.
    pub(crate) fn identity(&self) -> String {
        serde_json::to_string(&(&self.recipe, &self.steps)).unwrap_or_default()
    }

    /// All but its steps, for reports.
    pub fn describe(&self) -> Alternative {
        let Candidate { recipe, parameters, reason, .. } = self;
        Alternative {
            recipe: recipe.clone(),
            parameters: parameters.clone(),
            reason: reason.clone(),
        }
    }
}

/// A list of steps in the making. The names that it hands out are new to the kernel.
#[derive(Clone)]
pub struct Steps {
    list: Vec<Step>,
    names: FreshNames,
}

impl Steps {
    /// No steps yet, for `kernel`.
    pub fn new(kernel: &Kernel) -> Steps {
        Steps { list: Vec::new(), names: kernel.fresh_names() }
    }

    /// Adds a step, given as its options.
    pub fn push(&mut self, step: impl Into<Step>) {
        self.list.push(step.into());
    }

    /// An unused name like `base`.
    pub fn fresh(&mut self, base: &str) -> Name {
        self.names.fresh(base)
    }

    /// Splits a loop and tags its parts. Returns the outer and the inner loop.
    pub fn split(
        &mut self,
        name: Name,
        inner_length: i64,
        outer_tag: impl Into<Option<LoopTag>>,
        inner_tag: impl Into<Option<LoopTag>>,
    ) -> (Name, Name) {
        let (outer, inner) = self.parts_of(name);
        self.push(
            SplitIname::new(name, inner_length).named(outer, inner).tagged(outer_tag, inner_tag),
        );
        (outer, inner)
    }

    /// Splits a loop, with code of their own for its first and its last tile if `are_apart` says so.
    pub fn split_in_slabs(
        &mut self,
        name: Name,
        inner_length: i64,
        inner_tag: impl Into<Option<LoopTag>>,
        are_apart: [bool; 2],
    ) -> (Name, Name) {
        let (outer, inner) = self.parts_of(name);
        let split = SplitIname::new(name, inner_length).named(outer, inner).tagged(None, inner_tag);
        self.push(SplitIname { slabs: are_apart.map(u32::from).into(), ..split });
        (outer, inner)
    }

    fn parts_of(&mut self, name: Name) -> (Name, Name) {
        (self.fresh(&format!("{name}_outer")), self.fresh(&format!("{name}_inner")))
    }

    /// Names for the loops that copy the axes of the array of `access`.
    pub fn axis_names(&mut self, access: &AccessForm) -> Vec<Name> {
        let name = |axis| self.fresh(&format!("{}_dim_{axis}", access.array));
        (0..access.indices.len()).map(name).collect()
    }

    /// Tags a loop.
    pub fn tag(&mut self, name: Name, tag: LoopTag) {
        self.push(TagInames::new([(name, tag)]));
    }

    /// Asks for the loops to nest in this order, outermost first.
    pub fn prioritize(&mut self, loops: impl IntoIterator<Item = Name>) {
        self.push(PrioritizeLoops { loop_priority: loops.into_iter().collect() });
    }
}

impl From<Steps> for Vec<Step> {
    fn from(steps: Steps) -> Vec<Step> {
        steps.list
    }
}
