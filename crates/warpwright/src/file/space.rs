//! A file's `[tune]` table: steps with `"$name"` in place of some values, and the values to try.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Value;
use warpwright_ir::{Diagnostic, ErrorKind, Name, Result};
use warpwright_transform::Step;
use warpwright_tune::{Candidate, grid};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Space {
    #[serde(default)]
    space: BTreeMap<String, Vec<Value>>,
    steps: Vec<Value>,
}

impl Space {
    /// A candidate for each combination of the values.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let lengths: Vec<usize> = self.space.values().map(Vec::len).collect();
        grid(&lengths)?.into_iter().map(|point| self.candidate(&point)).collect()
    }

    fn candidate(&self, point: &[usize]) -> Result<Candidate> {
        let chosen =
            self.space.iter().zip(point).map(|((name, values), &at)| (&name[..], &values[at]));
        let chosen: BTreeMap<&str, &Value> = chosen.collect();
        let step = |template: &Value| {
            Step::deserialize(filled(template, &chosen)?)
                .map_err(|error| Diagnostic::new(ErrorKind::Syntax, error.message().trim_end()))
        };
        let texts: Vec<_> =
            chosen.iter().map(|(&name, value)| (name.into(), value.to_string())).collect();
        Ok(Candidate::own(&texts, self.steps.iter().map(step).collect::<Result<_>>()?))
    }
}

fn filled(template: &Value, chosen: &BTreeMap<&str, &Value>) -> Result<Value> {
    Ok(match template {
        Value::String(text) if let Some(name) = text.strip_prefix('$') => {
            let known = || chosen.keys().map(|&name| Name::new(name));
            (*chosen
                .get(name)
                .ok_or_else(|| Diagnostic::unknown("parameter of the space", name, known()))?)
            .clone()
        }
        Value::Array(items) => {
            Value::Array(items.iter().map(|it| filled(it, chosen)).collect::<Result<_>>()?)
        }
        Value::Table(entries) => {
            let entries = entries.iter().map(|(key, it)| Ok((key.clone(), filled(it, chosen)?)));
            Value::Table(entries.collect::<Result<_>>()?)
        }
        plain => plain.clone(),
    })
}
