//! Why a kernel has its schedule. The kernel keeps this in its history, for reports and dumps.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use warpwright_ir::{AppliedStep, Kernel};

/// A schedule that was chosen for the user, and those that it was preferred to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    /// The schedule in use.
    pub chosen: Alternative,
    /// What came second, and so on.
    pub runners_up: Vec<Alternative>,
    /// The schedules that ranked higher but do not fit the device, each with the refusal as its reason.
    pub refused: Vec<Alternative>,
}

/// A recipe with its parameters.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alternative {
    /// The recipe's name.
    pub recipe: String,
    /// Its tile sizes and other settings.
    pub parameters: BTreeMap<String, i64>,
    /// Why it suits the kernel, in words.
    pub reason: String,
}

impl Choice {
    /// The latest choice in the kernel's history.
    pub fn of(kernel: &Kernel) -> Option<&Choice> {
        kernel.history.latest_first().find_map(Choice::in_entry)
    }

    /// The choice that an entry of a history stands for, unless that is a step.
    pub fn in_entry(entry: &dyn AppliedStep) -> Option<&Choice> {
        (entry as &dyn Any).downcast_ref()
    }
}

impl AppliedStep for Choice {}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scheduled by {}", self.chosen)?;
        self.runners_up.first().map_or(Ok(()), |second| write!(f, "; second came {second}"))
    }
}

impl Alternative {
    /// `recipe(name=value, …)`
    pub fn title(&self) -> String {
        let values: Vec<String> =
            self.parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
        match values[..] {
            [] => self.recipe.clone(),
            _ => format!("{}({})", self.recipe, values.join(", ")),
        }
    }
}

impl fmt::Display for Alternative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.title(), self.reason)
    }
}
