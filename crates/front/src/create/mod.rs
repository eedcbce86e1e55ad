//! Making a kernel from its specification.

mod arguments;
mod calls;
mod checks;
mod conditions;
mod references;
mod slices;
mod text;

use warpwright_ir::edit::{OwnLoops, Replacement, fix_parameters, give_own_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{Diagnostic, ErrorKind, Kernel, Name, Result, with_stack_room};

use self::references::Requests;
pub use self::references::replace_statements;
use crate::KernelSpec;
use crate::infer::{self, Uses};
use crate::parse::Body;

/// The versions of the language that can be asked for. They mean the same.
const LANGUAGE_VERSIONS: [(u32, u32); 3] = [(2017, 2), (2018, 1), (2018, 2)];

/// The kernel with these domains and this body, called `loopy_kernel`, with all arguments inferred.
pub fn kernel(domains: &[&str], body: &str) -> Result<Kernel> {
    make_kernel(KernelSpec::new(domains, body))
}

/// Reads a kernel, checks it, and infers its arguments, shapes, loops and dependencies.
pub fn make_kernel(mut spec: KernelSpec) -> Result<Kernel> {
    check_version(spec.lang_version)?;
    with_stack_room(|| {
        let body = text::read_body(&mut spec)?;
        make_kernel_with_body(spec, body)
    })
}

/// [`make_kernel`] for a body that is read already.
pub(crate) fn make_kernel_with_body(mut spec: KernelSpec, mut body: Body) -> Result<Kernel> {
    let mut kernel = Kernel::new(spec.name);
    kernel.settings = std::mem::take(&mut spec.settings).into();
    let parameters = text::read_domains(&mut kernel, &mut spec)?;

    arguments::declare(&mut kernel, &spec, &body)?;
    let requests = references::add_statements(&mut kernel, std::mem::take(&mut body.drafts))?;
    checks::check_loop_names(&kernel, &body.opened_loops)?;
    let has_shared_values = calls::resolve_extrema(&mut kernel);
    slices::make_sub_arrays(&mut kernel)?;
    let mut uses = Uses::of(&kernel)?;
    infer::add_mentioned_loops(&mut kernel, &uses);
    references::resolve(&mut kernel, &requests, spec.check_dep_resolution)?;

    let written = kernel.statements.len();
    let duplicated = references::duplicated_loops(&requests);
    conditions::evaluate_once(&mut kernel, &body.conditionals, &uses, &duplicated)?;
    let served = if has_shared_values {
        calls::store_shared_values(&mut kernel, &duplicated)
    } else {
        Vec::new()
    };
    if kernel.statements.len() != written {
        uses = Uses::of(&kernel)?;
        infer::add_mentioned_loops(&mut kernel, &uses);
    }
    if spec.seq_dependencies {
        depend_in_sequence(&mut kernel);
    }

    let declared = kernel.args.clone();
    arguments::infer(&mut kernel, &spec, &uses, parameters)?;
    checks::check_statements(&kernel, &uses)?;
    infer::add_implied_loops(&mut kernel, &uses)?;
    infer::depend_on_sole_writers(&mut kernel, &uses)?;
    // A shared value comes before its statement, even if that is the sole writer of what it reads.
    served
        .into_iter()
        .for_each(|(position, user)| _ = kernel.statements[position].depends_on.remove(user));
    infer::mark_directions(&mut kernel, &uses);
    duplicate_loops(&mut kernel, &requests)?;
    forget_regrouping(&mut kernel);
    set_loop_options(&mut kernel, &mut spec)?;
    if !spec.fixed_parameters.is_empty() {
        kernel = fix_parameters(&kernel, &spec.fixed_parameters, &StackMatch::default())?;
    }
    infer::infer_shapes(&mut kernel)?;
    if spec.default_strides_are_auto {
        arguments::take_strides_from_caller(&mut kernel, &declared);
    }
    Ok(kernel)
}

fn check_version(version: Option<(u32, u32)>) -> Result<()> {
    match version.filter(|version| !LANGUAGE_VERSIONS.contains(version)) {
        None => Ok(()),
        Some(version) => {
            let message = format!("{version:?} is not a version of the kernel language");
            Err(Diagnostic::new(ErrorKind::Value, message).help("the latest is (2018, 2)"))
        }
    }
}

/// `dup=` is part of the kernel's definition, so there is no earlier meaning to keep.
fn forget_regrouping(kernel: &mut Kernel) {
    for statement in kernel.statements.iter_mut().filter(|it| !it.regrouped.is_empty()) {
        statement.regrouped = Default::default();
    }
}

/// Does what `dup=` asks.
fn duplicate_loops(kernel: &mut Kernel, requests: &[Requests]) -> Result<()> {
    let mut asking = requests.iter().filter(|request| !request.duplicates.is_empty()).peekable();
    if asking.peek().is_none() {
        return Ok(());
    }
    let mut names = kernel.fresh_names();
    let own_loops = |Requests { id, duplicates, origin, .. }: &Requests| {
        let copy = |&(old, new): &(Name, Option<Name>)| {
            Replacement::copy(old, new.unwrap_or_else(|| names.fresh(&old)))
        };
        OwnLoops { id: *id, origin: origin.clone(), copies: duplicates.iter().map(copy).collect() }
    };
    *kernel = give_own_loops(kernel, &asking.map(own_loops).collect::<Vec<_>>())?;
    Ok(())
}

fn depend_in_sequence(kernel: &mut Kernel) {
    let mut previous = None;
    for statement in kernel.statements.iter_mut() {
        let before = previous.replace(statement.id);
        statement.depends_on.extend(before);
        statement.depends_on_is_final = true;
    }
}

fn set_loop_options(kernel: &mut Kernel, spec: &mut KernelSpec) -> Result<()> {
    let mut named = spec.priorities.iter().flatten().chain(spec.slabs.iter().map(|(name, _)| name));
    named.try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    kernel.priorities = std::mem::take(&mut spec.priorities).into();
    for &(name, slabs) in &spec.slabs {
        kernel.edit_loop(name, |entry| entry.slabs = slabs);
    }
    Ok(())
}
