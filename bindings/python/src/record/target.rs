//! A kernel's target, and the Python object that names it.

use pyo3::intern;
use pyo3::prelude::*;
use warpwright_ir::{Settings, Target};

use crate::convert::{Object, from_python};
use crate::error::{Result, expected};
use crate::foreign::{object_of, to_foreign};
use crate::imports::imported;

/// Makes `settings` follow a target object, or name no target if that is `None`.
pub fn set_target(settings: &mut Settings, target: &Object<'_>) -> Result<()> {
    let Settings { compiler, linkage, .. } = Settings::default();
    (settings.target, settings.target_object) = (None, None);
    (settings.compiler, settings.linkage, settings.argument_limit) = (compiler, linkage, None);
    if target.is_none() {
        return Ok(());
    }
    let Some(language) = target.getattr_opt(intern!(target.py(), "language"))? else {
        return Err(expected("a target, such as `CTarget()`", target));
    };
    settings.target = Some(from_python(&language)?);
    settings.target_object = Some(to_foreign(target));
    if let Some(compiler) = target.getattr_opt("compiler")?.filter(|compiler| !compiler.is_none()) {
        settings.compiler = from_python(&compiler)?;
    }
    if let Some(linkage) = target.getattr_opt("linkage")? {
        settings.linkage = from_python(&linkage)?;
    }
    if let Some(limit) = target.getattr_opt("limit_arg_size_nbytes")? {
        settings.argument_limit = limit.extract()?;
    }
    Ok(())
}

/// The object for `language`, or for the kernel's own: the user's, if it gave one.
pub fn target_object<'py>(
    py: Python<'py>,
    settings: &Settings,
    language: Option<Target>,
) -> Result<Object<'py>> {
    let language = language.or(settings.target).unwrap_or_default();
    let own = settings.target_object.as_ref().filter(|_| settings.target == Some(language));
    if let Some(own) = own.and_then(|own| object_of(py, own)) {
        return Ok(own);
    }
    let class = match language {
        Target::C => imported!(py, "warpwright", "ExecutableCTarget")?,
        Target::OpenCl => imported!(py, "warpwright", "PyOpenCLTarget")?,
        Target::Cuda => imported!(py, "warpwright", "CudaTarget")?,
        Target::Ispc => imported!(py, "warpwright", "ISPCTarget")?,
    };
    Ok(class.call0()?)
}
