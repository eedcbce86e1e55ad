//! `map_domain` and `affine_map_inames`: loops change coordinates.

use serde::{Deserialize, Serialize};
use warpwright_front::parse_assumptions;
use warpwright_ir::edit::{Replacement, loops_of, replace_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, NameMap, NameSet, Origin, Result, Source, Space,
};
use warpwright_poly::{Aff, Conj, Constraint, Map, Set, parse_map};

use super::bounds::with_old_bounds;
use super::distinct;
use crate::names::check_unused;
use crate::options::{Names, OneOrMany};

/// The options of [`map_domain`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapDomain {
    /// A one-to-one map in isl's syntax, from old loops to new ones.
    pub transform_map: String,
}

/// The options of [`affine_map_inames`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AffineMapInames {
    /// The loops that go.
    pub old_inames: Names,
    /// The loops that replace them, outermost first.
    pub new_inames: Names,
    /// Equations such as `k = i + j`, which determine each of those by the others.
    pub equations: OneOrMany<String>,
}

/// Replaces the loops on the left of a map by those on its right, untagged.
pub fn map_domain(kernel: &Kernel, step: &MapDomain) -> Result<Kernel> {
    let map = parse_map(&step.transform_map).map_err(|error| {
        let origin = Origin::new(&Source::new("transform_map", &step.transform_map), error.span);
        let refusal = Diagnostic::new(ErrorKind::Syntax, error.message).at(&origin, "");
        error.help.into_iter().fold(refusal, Diagnostic::help)
    })?;
    map_loops(kernel, &map)
}

/// Replaces loops by untagged ones that equations tie to them.
pub fn affine_map_inames(kernel: &Kernel, step: &AffineMapInames) -> Result<Kernel> {
    let mut set = Set::universe();
    for equation in step.equations.iter() {
        set = set.intersect(&parse_assumptions(&Source::new("equation", equation))?);
    }
    let (inputs, outputs) = (distinct(&step.old_inames)?.to_vec(), step.new_inames.to_vec());
    map_loops(kernel, &Map { inputs, outputs, set })
}

fn map_loops(kernel: &Kernel, map: &Map) -> Result<Kernel> {
    map.inputs.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    if map.inputs.is_empty() || map.outputs.is_empty() {
        return Err(Diagnostic::new(ErrorKind::Value, "the map needs old loops and new loops"));
    }
    map.outputs.iter().try_for_each(|&name| check_unused(kernel, name))?;
    let outer = outer_loops(kernel, map)?;
    let old_loops = map.inputs.iter().copied().chain(&outer).collect();
    let space = Space::new(kernel);
    let points = space.points(&old_loops)?.intersect(&kernel.assumptions);
    let relation = map.set.as_conj().ok_or_else(|| {
        Diagnostic::new(ErrorKind::NotAffine, "the map has several cases")
            .help("write it without `or`")
    })?;
    let values = relation.solve_for(&map.inputs)?.ok_or_else(|| {
        let old: NameSet = map.inputs.iter().copied().collect();
        Diagnostic::error(format!(
            "the map is not one-to-one: the new loops do not determine {old}"
        ))
    })?;
    check_runs_each_point_once(map, relation, &points)?;

    let value = |name| Some(values[map.inputs.iter().position(|&old| old == name)?].clone());
    let replacement = Replacement {
        old: map.inputs.iter().copied().zip(values.iter().map(Expr::from_aff)).collect(),
        new: map.outputs.clone(),
        constraints: relation.substitute(&value).into(),
    };
    replace_loops(kernel, &[with_old_bounds(&space, replacement)?], &StackMatch::default())
}

/// The other loops in the map. They must be around everything that it moves.
fn outer_loops(kernel: &Kernel, map: &Map) -> Result<NameSet> {
    let (outer, parameters): (NameSet, NameSet) =
        map.parameters().into_iter().partition(|&name| kernel.is_loop(name));
    parameters.iter().try_for_each(|name| kernel.find_variable(name).map(drop))?;
    for statement in kernel.statements.iter().filter(|_| !outer.is_empty()) {
        let loops = loops_of(kernel, statement)?;
        let around =
            if statement.within.contains(map.inputs[0]) { &statement.within } else { &loops };
        if let Some(name) =
            outer.difference(around).first().filter(|_| loops.contains(map.inputs[0]))
        {
            let message = format!(
                "the map uses `{name}`, which is not around every use of `{}`",
                map.inputs[0]
            );
            return Err(statement.blame(Diagnostic::error(message)));
        }
    }
    Ok(outer)
}

fn check_runs_each_point_once(map: &Map, relation: &Conj, points: &Set) -> Result<()> {
    let example = |point: Vec<(Name, i64)>| {
        let shown = point.iter().filter(|(name, _)| points.mentions(*name));
        shown.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    };
    if let Some(point) = points.subtract(&relation.project_out(&map.outputs)?)?.sample()? {
        return Err(Diagnostic::error("the map leaves out some points of the loops")
            .note(format!("it has no image for {}", example(point))));
    }
    let twins: NameMap<Name> =
        map.outputs.iter().map(|&name| (name, format!("{name}'").into())).collect();
    let twin_relation = relation.substitute(&|name| twins.get(&name).map(|&twin| Aff::var(twin)));
    let both = points.intersect_conj(&relation.intersect(&twin_relation));
    for name in &map.outputs {
        if let Some(point) =
            both.intersect_conj(&Constraint::lt(*name, twins[name]).into()).sample()?
        {
            return Err(Diagnostic::error(format!(
                "the map is not one-to-one: the old loops do not determine `{name}`"
            ))
            .note(format!("it has several values for {}", example(point))));
        }
    }
    Ok(())
}
