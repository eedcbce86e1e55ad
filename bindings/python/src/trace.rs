//! A running trace, and the forms of its summary.

use std::path::PathBuf;

use pyo3::prelude::*;
use warpwright::trace::{Rate, Summary, Trace, report};

use crate::error::{Result, value_error};

/// Adds this file's classes to the module.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tracer>()?;
    module.add_class::<Traced>()
}

/// A trace that runs until it is finished.
#[pyclass(module = "warpwright._core")]
pub struct Tracer(Option<Trace>);

#[pymethods]
impl Tracer {
    #[new]
    fn new(
        skip: Option<i128>,
        percent: Option<f64>,
        seed: Option<i128>,
        timeline: Option<PathBuf>,
    ) -> PyResult<Tracer> {
        let refusal = |error: warpwright::trace::Error| value_error(error.to_string());
        let rate =
            Rate::new(natural("skip", skip)?, percent, natural("seed", seed)?).map_err(refusal)?;
        Ok(Tracer(Some(match timeline {
            Some(path) => Trace::with_timeline(rate, &path).map_err(refusal)?,
            None => Trace::start(rate),
        })))
    }

    fn finish(&mut self) -> Option<Traced> {
        self.0.take().map(|trace| Traced(trace.finish()))
    }
}

/// What a trace found.
#[pyclass(frozen, module = "warpwright._core")]
pub struct Traced(Summary);

#[pymethods]
impl Traced {
    fn text(&self) -> String {
        report(&self.0).to_string()
    }

    fn json(&self) -> String {
        self.0.to_json()
    }

    fn page(&self) -> String {
        report(&self.0).to_html()
    }

    fn fragment(&self) -> String {
        report(&self.0).to_html_fragment()
    }
}

fn natural(name: &str, value: Option<i128>) -> Result<Option<u64>> {
    let refusal =
        |value| value_error(format!("`{name}` is {value}, but must be from 0 to 2**64 - 1"));
    value.map(|value| u64::try_from(value).map_err(|_| refusal(value))).transpose()
}
