//! The recipe for any kernel: loops that are proved independent run in parallel, and no others.

mod mapping;
mod phases;

use warpwright_ir::matching::{Glob, Match, MatchKey};
use warpwright_ir::{AddressSpace, Name, NameSet};
use warpwright_transform::options::{Names, Query};
use warpwright_transform::{AddBarrier, PrivatizeTemporariesWithInames, SetTemporaryAddressSpace};

use self::mapping::Style;
pub(super) use self::phases::Phase;
use self::phases::Plan;
use crate::{Candidate, Node, Request, Steps, rank};

/// A larger private array does not stay in a GPU's registers and first cache.
const MOST_PRIVATE_BYTES: i64 = 4096;

/// The usual number of lanes in a group on a CPU.
const CPU_LANES: i64 = 1024;

pub(crate) fn general(request: &Request) -> Vec<Candidate> {
    if request.form.is_scheduled {
        let reason = "the kernel already has parallel loops, so its schedule is kept";
        return vec![Candidate::new("as_written", rank::GENERAL, reason, [])];
    }
    let usual = if request.machine.is_gpu { 256 } else { CPU_LANES };
    let mut styles = vec![Style { lanes: usual, splits_reductions: true }];
    if request.is_search {
        styles.extend([32, 128, 512].map(|lanes| Style { lanes, splits_reductions: true }));
    }
    styles.extend([usual, 1].map(|lanes| Style { lanes, splits_reductions: false }));
    let mut found: Vec<Candidate> = Vec::new();
    for candidate in styles.into_iter().filter_map(|style| parallel(request, style)) {
        if found.iter().all(|earlier| earlier.reason != candidate.reason) {
            found.push(candidate);
        }
    }
    let reason = match found[..] {
        [] => "no loop is proved to have independent iterations, so one lane runs them all",
        _ => "one lane runs every loop",
    };
    found.push(Candidate::new("as_written", u32::MAX, reason, []));
    found
}

fn parallel(request: &Request, style: Style) -> Option<Candidate> {
    let (phases, mut steps) = in_launches(request, style.splits_reductions)?;
    let notes = phases.iter().filter_map(|it| mapping::map(request, it, style, &mut steps));
    let reason = format!("proved independent: {}", summary(&phases, notes.collect()));
    Some(Candidate::new("general", rank::GENERAL, reason, steps).with("lanes", style.lanes))
}

/// The kernel's launches and the steps that set them apart, unless nothing would run in parallel.
pub(super) fn in_launches(
    request: &Request,
    splits_reductions: bool,
) -> Option<(Vec<Phase<'_>>, Steps)> {
    let plan = Plan::new(request, splits_reductions)?;
    let mut steps = request.steps();
    place_temporaries(request, &plan, &mut steps);
    place_barriers(request, &plan.phases, &mut steps);
    Some((plan.phases, steps))
}

/// Maps one launch as this recipe does on a CPU, and says how.
pub(super) fn map_to_lanes(request: &Request, phase: &Phase, steps: &mut Steps) -> Option<String> {
    mapping::map(request, phase, Style { lanes: CPU_LANES, splits_reductions: true }, steps)
}

/// The `notes` on the launches as one phrase.
pub(super) fn summary(phases: &[Phase], mut notes: Vec<String>) -> String {
    if notes.len() > 4 {
        let more = notes.drain(3..).count();
        notes.push(format!("likewise {more} more nests"));
    }
    let host: NameSet = phases.iter().flat_map(|phase| phase.host.clone()).collect();
    if !host.is_empty() {
        notes.push(format!("{host} must run in order, and launches from the host"));
    }
    notes.join("; ")
}

fn place_temporaries(request: &Request, plan: &Plan, steps: &mut Steps) {
    let (mut private, mut global) = (plan.private.clone(), plan.shared.clone());
    let is_large = |name: Name| {
        let bytes = request.kernel().variable(name).and_then(|variable| {
            variable.storage_size().ok()?.as_int()?.checked_mul(variable.dtype?.size()? as i64)
        });
        bytes.is_none_or(|bytes| bytes > MOST_PRIVATE_BYTES)
    };
    // Only the CPU's own threads have scratch memory for arrays of any size.
    if request.machine.kind() != warpwright_runtime::DeviceKind::Cpu {
        for phase in plan.phases.iter().filter(|phase| !phase.parallel.is_empty()) {
            let own = &request.form.loop_form(phase.parallel[0]).private;
            let large: Names =
                own.iter().filter(|&it| private.contains(it) && is_large(it)).collect();
            if !large.is_empty() {
                private.retain(|name| !large.contains(&name));
                global.extend(large.iter().copied());
                steps.push(PrivatizeTemporariesWithInames {
                    privatizing_inames: Names(phase.parallel.clone()),
                    only_var_names: Some(large),
                });
            }
        }
    }
    for (names, address_space) in [(private, AddressSpace::Private), (global, AddressSpace::Global)]
    {
        if !names.is_empty() {
            let temp_var_names = names.iter().collect();
            steps.push(SetTemporaryAddressSpace { temp_var_names, address_space });
        }
    }
}

/// Makes each phase a launch of its own, and the loops around it loops of the host.
fn place_barriers(request: &Request, phases: &[Phase], steps: &mut Steps) {
    let select = |phase: &Phase| {
        let of_node = |node: &&Node| match node {
            Node::Loop(name, _) => Match::Named(MatchKey::Iname, Glob::new(*name)),
            Node::Statement(position) => Match::id(request.form.statements[*position].id),
        };
        Query(Match::Or(phase.nodes.iter().map(of_node).collect()))
    };
    let barrier = |before: &Phase, after: Option<&Phase>, loops: &[Name]| AddBarrier {
        insn_before: Some(select(before)),
        insn_after: after.map(select),
        within_inames: Names(loops.to_vec()),
        ..AddBarrier::default()
    };
    for (position, phase) in phases.iter().enumerate() {
        let shared =
            |other: &Phase| phase.host.iter().zip(&other.host).take_while(|(a, b)| a == b).count();
        let (before, after) = (phases[..position].last(), phases.get(position + 1));
        let deepest = before.into_iter().chain(after).map(shared).max().unwrap_or(0);
        if deepest < phase.host.len() {
            steps.push(barrier(phase, None, &phase.host));
        }
        if let Some(after) = after {
            steps.push(barrier(phase, Some(after), &phase.host[..shared(after)]));
        }
    }
}
