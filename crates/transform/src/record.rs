//! How a kernel remembers a step. Text is made only when someone asks.

use std::any::Any;
use std::fmt;

use indexmap::IndexMap;
use serde_json::Value;
use warpwright_ir::matching::Glob;
use warpwright_ir::{AppliedStep, Kernel, Name};

use crate::Step;

/// A step in a kernel's history.
pub(crate) struct Record {
    step: Step,
    /// The loops and temporaries that it added.
    made: Vec<Name>,
}

impl Record {
    pub(crate) fn new(step: Step, before: &Kernel, after: &Kernel) -> Record {
        let mut made = Vec::new();
        if !after.domains.is(&before.domains) {
            made.extend(after.domains.loops().filter(|&name| !before.is_loop(name)));
        }
        if !after.temporaries.is(&before.temporaries) {
            made.extend(
                after.temporaries.names().filter(|&name| !before.temporaries.contains(name)),
            );
        }
        Record { step, made }
    }
}

impl Step {
    /// The step that an entry of a kernel's history stands for, unless it is a direct edit.
    pub fn of(entry: &dyn AppliedStep) -> Option<&Step> {
        (entry as &dyn Any).downcast_ref::<Record>().map(|record| &record.step)
    }
}

impl AppliedStep for Record {
    fn concerns(&self, name: Name) -> bool {
        self.made.contains(&name)
            || keywords(&self.step).values().any(|value| mentions(value, name))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.step.fmt(f)
    }
}

type Keywords = IndexMap<String, Value>;

/// The step's options, in the order declared. There are none if a user's object cannot be stored.
fn keywords(step: &Step) -> Keywords {
    let text = serde_json::to_string(step).unwrap_or_default();
    let mut call: IndexMap<String, Keywords> = serde_json::from_str(&text).unwrap_or_default();
    call.pop().map(|(_, keywords)| keywords).unwrap_or_default()
}

fn mentions(value: &Value, name: Name) -> bool {
    let in_text = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_*?".contains(c));
        words.into_iter().any(|word| Glob::new(word.into()).matches(name))
    };
    match value {
        Value::String(text) => in_text(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, name)),
        Value::Object(map) => map.iter().any(|(key, item)| in_text(key) || mentions(item, name)),
        _ => false,
    }
}

pub(crate) fn write_call(step: &Step, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let all = keywords(step);
    let is_default = |key: &String| {
        let mut others = all.clone();
        others.shift_remove(key);
        let text = serde_json::to_string(&IndexMap::from([(step.name(), others)]));
        let without = text.and_then(|text| serde_json::from_str::<Step>(&text));
        without.is_ok_and(|without| keywords(&without) == all)
    };
    let given = all.iter().filter(|(key, value)| !value.is_null() && !is_default(key));
    let given = given.map(|(key, value)| format!("{key}={}", python(value)));
    write!(f, "{}({})", step.name(), joined(given))
}

fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(python))),
        Value::Object(map) if map.contains_key("Foreign") => "<object>".into(),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, item)| format!("{key:?}: {}", python(item)));
            format!("{{{}}}", joined(entries))
        }
        Value::Number(_) | Value::String(_) => value.to_string(),
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
