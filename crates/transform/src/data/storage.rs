//! Where temporaries live: address spaces, and memory that several of them share.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AddressSpace, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Offset, Result,
    Type, Variable, expand_rules, infer_kernel_types,
};

use super::reindex::users_of;
use super::temporary_mut;
use crate::options::{Names, yes};
use crate::order::sequential;

/// The options of [`set_temporary_address_space`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetTemporaryAddressSpace {
    /// The temporaries.
    pub temp_var_names: Names,
    /// Where they live.
    pub address_space: AddressSpace,
}

/// Puts temporaries in private, local or global memory.
pub fn set_temporary_address_space(
    kernel: &Kernel,
    step: &SetTemporaryAddressSpace,
) -> Result<Kernel> {
    let mut result = kernel.clone();
    for &name in step.temp_var_names.iter() {
        temporary_mut(&mut result, name)?.space = Some(step.address_space);
    }
    Ok(result)
}

/// The options of [`alias_temporaries`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AliasTemporaries {
    /// The temporaries.
    pub names: Names,
    /// The storage is called `{base_name_prefix}_storage`; by default `temp_storage`.
    pub base_name_prefix: Option<Name>,
    /// Whether the statements that use one of them run apart from those that use another.
    #[serde(default = "yes")]
    pub synchronize_for_exclusive_use: bool,
}

/// Makes temporaries share one block of memory.
pub fn alias_temporaries(kernel: &Kernel, step: &AliasTemporaries) -> Result<Kernel> {
    let mut result = kernel.clone();
    let prefix = step.base_name_prefix.map_or("temp", Name::as_str);
    let storage = kernel.fresh_names().fresh(&format!("{prefix}_storage"));
    for &name in step.names.iter() {
        let temporary = temporary_mut(&mut result, name)?.as_temporary_mut();
        if let Some(old) = temporary.and_then(|temporary| temporary.base_storage.replace(storage)) {
            return Err(Diagnostic::error(format!(
                "`{name}` already lives in the storage `{old}`"
            )));
        }
    }
    if step.synchronize_for_exclusive_use {
        keep_apart(&mut result, &step.names.to_set(), storage)?;
    }
    Ok(result)
}

/// Refuses a temporary whose storage is read under a name that nothing stores to, since values
/// then pass between the temporaries in it.
pub(crate) fn check_own_values(kernel: &Kernel, variable: &Variable) -> Result<()> {
    let Some(storage) = variable.base_storage() else { return Ok(()) };
    let writers = kernel.writers();
    let sharers = kernel.temporaries.iter().filter(|other| other.base_storage() == Some(storage));
    let unwritten = sharers.map(|other| other.name).filter(|name| !writers.contains_key(name));
    match users_of(kernel, &unwritten.collect())?.1.statements.first() {
        None => Ok(()),
        Some(reader) => Err(reader.blame(Diagnostic::error(format!(
            "values pass between the temporaries in `{storage}`, so `{}` cannot change by itself",
            variable.name
        )))),
    }
}

/// Puts the statements that use each of `names` in a group that conflicts with the others'.
fn keep_apart(kernel: &mut Kernel, names: &NameSet, storage: Name) -> Result<()> {
    let group = |name| Name::from(format!("{storage}_{name}"));
    let groups: NameSet = names.iter().map(group).collect();
    let bounds = |&name: &Name| kernel.domains.iter().any(|domain| domain.set.mentions(name));
    if let Some(name) = names.iter().find(bounds) {
        let message = format!("`{name}` bounds a loop, so it cannot share storage");
        return Err(Diagnostic::error(message).help("leave it out of `names`"));
    }
    // For each temporary, the sequential loops around all of its uses, and around any.
    let mut loops = IndexMap::<Name, (NameSet, NameSet)>::new();
    let (positions, users) = users_of(kernel, names)?;
    for (position, statement) in positions.into_iter().zip(expand_rules(&users)?.statements.iter())
    {
        let used: NameSet = statement.written().chain(&statement.read()).collect();
        let name = match used.intersection(names)[..] {
            [] => continue,
            [name] => name,
            [first, second, ..] => {
                let message = format!(
                    "`{first}` and `{second}` are needed at once, so they cannot share storage"
                );
                return Err(statement.blame(Diagnostic::error(message)));
            }
        };
        let own = sequential(kernel, &statement.within);
        let (all, any) = loops.entry(name).or_insert_with(|| (own.clone(), NameSet::new()));
        (*all, *any) = (all.intersection(&own), any.union(&own));
        let statement = &mut kernel.statements[position];
        statement.groups.insert(group(name));
        statement.conflicts_with_groups.extend(groups.iter().filter(|&other| other != group(name)));
    }
    for (name, (all, any)) in &loops {
        let outlived = any.difference(all);
        let mut others = loops.iter().filter(|(other, _)| *other != name);
        if let Some((other, _)) =
            others.find(|(_, (_, any))| !outlived.intersection(any).is_empty())
        {
            return Err(Diagnostic::error(format!(
                "`{name}` keeps its values across the loops in which `{other}` is used, so they cannot share storage"
            )));
        }
    }
    Ok(())
}

/// The options of [`allocate_temporaries_for_base_storage`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllocateTemporariesForBaseStorage {
    /// The one address space to lay out.
    pub only_address_space: Option<AddressSpace>,
    /// Whether temporaries that name one storage overlap, or lie side by side.
    #[serde(default = "yes")]
    pub aliased: bool,
    /// The greatest size of a block of temporaries that lie side by side.
    pub max_nbytes: Option<i64>,
}

/// Lays out the temporaries that name one storage. They overlap unless this step says otherwise,
/// and lowering sizes the blocks.
pub fn allocate_temporaries_for_base_storage(
    kernel: &Kernel,
    callables: &Callables,
    step: &AllocateTemporariesForBaseStorage,
) -> Result<Kernel> {
    if step.aliased {
        return Ok(kernel.clone());
    }
    let (mut result, mut names) = (infer_kernel_types(kernel, callables)?, kernel.fresh_names());
    // For each storage as the user named it, its latest block and the bytes used in that.
    let mut blocks = IndexMap::<Name, (Name, Expr)>::new();
    for variable in result.temporaries.iter_mut() {
        let storage = variable.base_storage();
        let is_chosen = step.only_address_space.is_none_or(|space| variable.space == Some(space));
        let Some(storage) = storage.filter(|_| is_chosen) else { continue };
        let (element, bytes) = size_in_bytes(variable)?;
        let (block, used) = blocks.entry(storage).or_insert((storage, Expr::Int(0)));
        let alignment = variable.alignment.map_or(1, i64::from).max(element);
        let mut start =
            (used.clone() + (alignment - 1).into()).floor_div(alignment.into()) * alignment.into();
        if let Some(limit) = step.max_nbytes {
            let end = (start.clone() + bytes.clone()).as_int().ok_or_else(|| {
                let message = format!("`max_nbytes` needs a constant size for `{}`", variable.name);
                Diagnostic::new(ErrorKind::NotStatic, message)
            })?;
            if end > limit && start != Expr::Int(0) {
                (*block, start) = (names.fresh(&storage), Expr::Int(0));
            }
        }
        *used = start.clone() + bytes;
        variable.offset = Offset::At(start.floor_div(element.into()).simplified_index());
        variable.as_temporary_mut().into_iter().for_each(|own| own.base_storage = Some(*block));
    }
    Ok(result)
}

/// The size of one element, and that of all.
fn size_in_bytes(variable: &Variable) -> Result<(i64, Expr)> {
    let element = variable.dtype.and_then(Type::size).ok_or_else(|| {
        let message = format!("the type of `{}` is needed to lay it out", variable.name);
        Diagnostic::new(ErrorKind::TypeInference, message)
            .help("give the arguments' types with `add_dtypes`")
    })? as i64;
    Ok((element, variable.storage_size()? * element.into()))
}
