//! What `run`, `explain` and `tune` all take: a kernel file, a device and arguments.

use std::path::{Path, PathBuf};

use warpwright_interpret::Arguments;
use warpwright_ir::{Constant, HostArray, Name, NameSet, Result, Scalar, Unit};
use warpwright_runtime::Device;
use warpwright_tune::{Machine, Request, auto_schedule};

use super::npy;
use crate::KernelFile;

pub(super) const HOW_TO_GIVE_SIZES: &str =
    "give sizes in the file's `sizes`, or with `--set NAME=NUMBER`";

#[derive(clap::Args)]
pub(super) struct Inputs {
    /// The kernel file
    pub file: PathBuf,
    /// The device, as `warpwright devices` names it
    #[arg(short, long, default_value = "cpu")]
    pub device: String,
    /// Give a size or another scalar argument a value
    #[arg(short, long, value_name = "NAME=NUMBER", value_parser = scalar)]
    set: Vec<(Name, HostArray)>,
    /// Read an argument from a .npy file instead of generating it
    #[arg(short, long, value_name = "NAME=FILE", value_parser = named)]
    input: Vec<(Name, String)>,
}

impl Inputs {
    /// The arguments that the command line gives.
    pub fn given(&self) -> Result<Arguments> {
        let mut given: Arguments = self.set.iter().cloned().collect();
        for (name, path) in &self.input {
            given.insert(*name, npy::read(Path::new(path))?);
        }
        Ok(given)
    }
}

/// The file's sizes fill in what the command line leaves open.
pub(super) fn with_sizes(
    unit: &Unit,
    file: &KernelFile,
    mut given: Arguments,
) -> Result<Arguments> {
    let kernel = unit.default_entrypoint()?;
    let known = warpwright_interpret::sizes_of(kernel, &given);
    for (&name, &size) in file
        .sizes
        .iter()
        .filter(|(name, _)| kernel.args.contains(**name) && known.get(**name).is_none())
    {
        given.entry(name).or_insert_with(|| HostArray::scalar(Scalar::Int64, Constant::Int(size)));
    }
    Ok(given)
}

/// The unit under its tuned schedule, or else under the best recipe's.
pub(super) fn scheduled(unit: &Unit, device: &dyn Device, given: &Arguments) -> Result<Unit> {
    let request = Request::for_arguments(unit, &Machine::of(device), given, Some(&NameSet::new()))?;
    Ok(auto_schedule(&request)?.unit)
}

pub(super) fn named(text: &str) -> Result<(Name, String), String> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.trim().into(), value.trim().to_owned()))
}

pub(super) fn scalar(text: &str) -> Result<(Name, HostArray), String> {
    let (name, number) = named(text)?;
    match (number.parse::<i64>(), number.parse::<f64>()) {
        (Ok(whole), _) => Ok((name, HostArray::scalar(Scalar::Int64, Constant::Int(whole)))),
        (_, Ok(real)) => Ok((name, HostArray::scalar(Scalar::Float64, real.into()))),
        _ => Err(format!("`{number}` is not a number")),
    }
}
