//! One program to try, and smaller ones like it.

use std::fmt;

use fastrand::Rng;
use warpwright::{Diagnostic, KernelFile, Result};

use crate::{kernels, steps};

/// The parts of a kernel file. It displays as that file.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// What it was made from. The inputs follow from it too.
    pub seed: u64,
    /// The values of the parameters.
    pub sizes: Vec<(&'static str, i64)>,
    /// Each step as an inline table.
    pub steps: Vec<String>,
    /// The steps that were proposed and refused. They are no part of the file.
    pub dropped: Vec<Dropped>,
    pub(crate) domains: Vec<String>,
    pub(crate) lines: Vec<String>,
    pub(crate) args: Vec<String>,
    pub(crate) functions: Vec<String>,
}

/// Steps that were left out of a case.
#[derive(Clone, Debug)]
pub struct Dropped {
    /// How many of the case's steps came before them.
    pub position: usize,
    /// Each as an inline table.
    pub steps: Vec<String>,
    /// Why the steps, or the kernel after them, were refused.
    pub reason: Diagnostic,
}

impl Case {
    /// The kernel and the steps for `seed`.
    pub fn generate(seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let mut case = Case { seed, ..kernels::generate(&mut rng) };
        steps::add(&mut rng, &mut case);
        case
    }

    /// The names of its steps.
    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| step.split(' ').nth(1))
    }

    /// The case as it stood when `dropped` was refused.
    pub fn with(&self, dropped: &Dropped) -> Case {
        Case { steps: [&self.steps[..dropped.position], &dropped.steps].concat(), ..self.clone() }
    }

    /// The case, read back as a user's file would be.
    pub fn file(&self) -> Result<KernelFile> {
        KernelFile::parse(&format!("seed {}", self.seed), &self.to_string())
    }

    /// A case for which `fails` still holds, and for none that is one step, line or size smaller.
    pub fn shrunk(mut self, fails: impl Fn(&Case) -> bool) -> Case {
        while let Some(smaller) = self.smaller().into_iter().find(&fails) {
            self = smaller;
        }
        self
    }

    fn smaller(&self) -> Vec<Case> {
        let without =
            |list: &[String], position: usize| [&list[..position], &list[position + 1..]].concat();
        let fewer_steps = (0..self.steps.len())
            .rev()
            .map(|at| Case { steps: without(&self.steps, at), ..self.clone() });
        let fewer_lines = (0..self.lines.len())
            .rev()
            .map(|at| Case { lines: without(&self.lines, at), ..self.clone() });
        let halved = self.sizes.iter().enumerate().filter(|(_, (_, size))| *size > 1).map(
            |(at, (_, size))| {
                let mut case = self.clone();
                case.sizes[at].1 = size / 2;
                case
            },
        );
        fewer_steps.chain(fewer_lines).chain(halved).collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> =
            self.sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
        writeln!(f, "name = \"fuzzed\"\ndomains = {:#?}", self.domains)?;
        writeln!(f, "body = \"\"\"\n{}\n\"\"\"", self.lines.join("\n"))?;
        writeln!(f, "assumptions = \"n, m >= 0\"\nsizes = {{ {} }}", sizes.join(", "))?;
        for (key, entries) in
            [("args", &self.args), ("steps", &self.steps), ("functions", &self.functions)]
        {
            writeln!(f, "{key} = [")?;
            entries.iter().try_for_each(|entry| writeln!(f, "  {entry},"))?;
            writeln!(f, "]")?;
        }
        Ok(())
    }
}
