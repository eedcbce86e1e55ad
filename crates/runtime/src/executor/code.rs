//! Generates, shows, edits and builds a variant's code.

use std::{env, fs};

use warpwright_emit::{Form, emit};
use warpwright_ir::{Diagnostic, Name, NameMap, Result, Switch};
use warpwright_lower::{HostStep, Parameter, Program, Routine, TileMap};

use super::{Choice, Variant};
use crate::device::{DeviceKind, Function, Passing, Source};
use crate::highlight::highlight;

/// Source text that is built and loaded.
pub struct Code {
    source: Source,
    pub(super) routines: Vec<LoadedRoutine>,
}

pub(super) struct LoadedRoutine {
    symbol: String,
    pub(super) function: Box<dyn Function>,
    /// The cell that holds each argument, and how it is passed.
    pub(super) cells: Vec<usize>,
    pub(super) passing: Vec<Passing>,
    /// The maps that follow the arguments, each with the cell of its array.
    pub(super) tile_maps: Vec<(TileMap, usize)>,
    /// The routine, if index checks give it more scratch memory than the plan has measured.
    pub(super) resized: Option<Routine>,
}

impl Code {
    pub(super) fn new(
        variant: &Variant,
        program: &Program,
        cells: &NameMap<usize>,
    ) -> Result<Self> {
        let options = &variant.kernel.settings.options;
        let emitted = emit(program, Form::Loadable)?;
        let mut source = source_of(variant, program, emitted.source());
        show(variant, &options.write_wrapper, || variant.describe_launches())?;
        show(variant, &options.write_code, || source.text.clone())?;
        if options.edit_code {
            source.edit(variant.device.info().kind)?;
        }
        let module = variant.device.build(&source)?;
        let load = |(routine, symbol): (&Routine, String)| {
            let cell = |name: Name| {
                let cell = cells.get(&name).copied();
                cell.ok_or_else(|| Diagnostic::bug(format_args!("nothing supplies `{name}`")))
            };
            let with_cell = |map: &TileMap| Ok((map.clone(), cell(map.array)?));
            let is_planned = |planned: &Routine| {
                planned.name == routine.name && planned.scratch_bytes == routine.scratch_bytes
            };
            Ok(LoadedRoutine {
                resized: (!variant.program.routines.iter().any(is_planned))
                    .then(|| routine.clone()),
                function: module.clone().function(&symbol)?,
                symbol,
                cells: routine.parameters.iter().map(|it| cell(it.name)).collect::<Result<_>>()?,
                tile_maps: routine.tile_maps.iter().map(with_cell).collect::<Result<_>>()?,
                passing: routine.parameters.iter().map(passing).collect(),
            })
        };
        let routines = program
            .routines
            .iter()
            .zip(emitted.routines.into_iter().map(|it| it.name))
            .map(load)
            .collect::<Result<_>>()?;
        Ok(Self { source, routines })
    }

    /// The text that was built, after any editing, with its options.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The name in the text, and the loaded function, of each of the program's routines.
    pub fn functions(&self) -> impl Iterator<Item = (&str, &dyn Function)> {
        self.routines.iter().map(|routine| (routine.symbol.as_str(), &*routine.function))
    }
}

impl Variant {
    /// What the host does for one call, as text.
    pub fn describe_launches(&self) -> String {
        let allocation = |name: Name, length| format!("allocate {name}[{length}]");
        let temporaries = self.program.temporaries.iter();
        let mut lines: Vec<String> = temporaries
            .map(|temporary| allocation(temporary.parameter.name, &temporary.length))
            .collect();
        describe_steps(&self.program, &self.program.plan, 0, &mut lines);
        lines.join("\n")
    }
}

fn describe_steps(program: &Program, steps: &[HostStep], indent: usize, lines: &mut Vec<String>) {
    for step in steps {
        match step {
            HostStep::Launch(position) => {
                let Routine { name, parameters, groups, lanes, .. } = &program.routines[*position];
                let (arguments, groups, lanes) =
                    (listed(parameters.iter().map(|it| it.name)), listed(groups), listed(lanes));
                lines.push(format!("{:indent$}launch {name}({arguments}) with groups ({groups}) and lanes ({lanes})", ""));
            }
            HostStep::Loop { name, first, last, body } => {
                lines.push(format!("{:indent$}for {name} from {first} to {last}", ""));
                describe_steps(program, body, indent + 2, lines);
            }
        }
    }
}

pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn source_of(variant: &Variant, program: &Program, text: String) -> Source {
    let settings = &variant.kernel.settings;
    let mut options = variant.environment.build_options(&text);
    // One of the user's options may hold several words, as it may for OpenCL.
    let words = |option: &String| shlex::split(option).unwrap_or_else(|| vec![option.clone()]);
    match variant.device.info().kind {
        DeviceKind::OpenCl => options.extend_from_slice(&settings.options.build_options),
        DeviceKind::Cuda => options.extend(settings.options.build_options.iter().flat_map(words)),
        DeviceKind::Cpu => {
            options.extend_from_slice(&settings.compiler.flags);
            options.extend(settings.options.build_options.iter().flat_map(words));
            options.extend_from_slice(&settings.compiler.link_flags);
        }
    }
    let types = listed(
        program.parameters.iter().map(|parameter| format!("{}: {}", parameter.name, parameter.ty)),
    );
    let choice = Choice::of(&variant.kernel).map(|choice| format!("; {choice}"));
    let reason = format!("called with {types}{}", choice.unwrap_or_default());
    Source { options, reason, ..Source::new(program.name.as_str(), text) }
}

/// Prints the text or saves it, as the option says.
fn show(variant: &Variant, option: &Switch, text: impl Fn() -> String) -> Result<()> {
    let colours = variant.kernel.settings.options.allow_terminal_colors;
    let by_default = || variant.environment.is_terminal() && env::var_os("NO_COLOR").is_none();
    match option {
        Switch::Off => Ok(()),
        Switch::On if colours.unwrap_or_else(by_default) => {
            variant.environment.show(&highlight(&text()))
        }
        Switch::On => variant.environment.show(&text()),
        Switch::With(path) => fs::write(path, text()).map_err(|error| {
            Diagnostic::error(format!("cannot write the code to `{path}`: {error}"))
        }),
    }
}

fn passing(parameter: &Parameter) -> Passing {
    Passing::Bytes(
        parameter.ty.size().filter(|_| parameter.array.is_none()).unwrap_or(size_of::<usize>()),
    )
}
