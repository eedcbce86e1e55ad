//! Running totals, such as `y[i] = sum(j, x[j])` with `j <= i`, in linear time.

use warpwright_ir::Name;
use warpwright_transform::RealizeReduction;
use warpwright_transform::options::Names;

use super::draft::Draft;
use crate::{Request, StatementForm};

/// About how many terms a compute unit adds at once if they are independent, and how many such
/// rounds one step of a scan takes.
const CPU_LANES: i64 = 8;
const GPU_LANES: i64 = 128;
const ROUNDS_PER_STEP: i64 = 8;

/// The kernel in which those reductions continue from their previous result, if there are any.
pub(super) fn with_scans(request: &Request) -> Option<Draft<'_>> {
    let running = request.form.statements.iter().filter(|it| is_running_total(request, it));
    let ids: Names = running.map(|statement| statement.id).collect();
    let insn_id_filter = Some(Some(ids).filter(|ids| !ids.is_empty())?);
    let step = RealizeReduction { insn_id_filter, force_scan: true, ..RealizeReduction::default() };
    Draft::new(request).then([step.into()]).ok()
}

/// Whether a loop around the statement changes only the number of its terms, and is so long that
/// running it in order beats adding each result's terms anew.
fn is_running_total(request: &Request, statement: &StatementForm) -> bool {
    let (form, machine) = (&request.form, &request.machine);
    let [reduction] = &statement.reductions[..] else { return false };
    let [term] = reduction.loops[..] else { return false };
    let lanes = machine.compute_units as i64 * if machine.is_gpu { GPU_LANES } else { CPU_LANES };
    let advances = |&sweep: &Name| {
        let rows = form.points(statement.loops.iter().copied().filter(|&name| name != sweep));
        let mut terms = statement.loads().filter(|load| !load.is_invariant(term));
        !form.loop_form(sweep).is_rectangular
            && terms.all(|load| load.is_invariant(sweep))
            && form.length(term).saturating_mul(rows.min(lanes)) > ROUNDS_PER_STEP * lanes
    };
    !form.loop_form(term).is_rectangular && statement.loops.iter().any(advances)
}
