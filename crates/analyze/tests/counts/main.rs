//! Symbolic counts against the interpreter's tallies, on seeded random kernels.
//!
//! `WARPWRIGHT_COUNT_SEEDS=0..2000` tries more of them.

mod random;

use std::collections::BTreeMap;

use warpwright_analyze::{
    AccessKey, CountMap, Counting, Direction, OperationKey, Precision, Quantity, count_accesses,
    count_operations, counted_kernel, footprints,
};
use warpwright_interpret::testing::seeded_inputs;
use warpwright_interpret::{Event, Tally, tally};
use warpwright_ir::{AddressSpace, Diagnostic, ErrorKind, Name, Result, Unit};

/// So large that each group is one sub-group.
const WHOLE_GROUP: u32 = 1 << 20;

/// Counts and whether they are exact, by the name of their event.
type Totals = BTreeMap<String, (i128, bool)>;

#[test]
fn counts_equal_the_interpreters() {
    let range = std::env::var("WARPWRIGHT_COUNT_SEEDS").unwrap_or("0..30".into());
    let (first, end) = range.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let (mut exact, mut bounded, mut refused) = (0, 0, 0);
    for case in seeds.map(random::Case::new) {
        match case.build().and_then(|unit| compare(&unit, &case)) {
            Ok(true) => exact += 1,
            Ok(false) => bounded += 1,
            Err(error) if *error.kind() == ErrorKind::Limit => {
                println!("{error}\n{case}");
                refused += 1;
            }
            Err(error) => panic!("{error}\n{case}"),
        }
    }
    println!("{exact} exact, {bounded} with a condition on data, {refused} past a limit");
    assert!(4 * bounded <= exact && 100 * refused <= exact);
}

/// Returns whether every count was exact.
fn compare(unit: &Unit, case: &random::Case) -> Result<bool> {
    let entry = unit.default_entrypoint()?.name;
    let kernel = counted_kernel(unit, entry)?;
    let counts = |subgroup_size| -> Result<_> {
        let counting = Counting { subgroup_size, ..Counting::default() };
        Ok((count_operations(unit, entry, &counting)?, count_accesses(unit, entry, &counting)?))
    };
    let (by_item, by_group) = (counts(1)?, counts(WHOLE_GROUP)?);
    let bytes: Vec<(Event, Quantity)> = footprints(unit, entry)?
        .iter()
        .filter(|it| it.space == Some(AddressSpace::Global))
        .map(|it| Ok((access(it.direction, it.variable), it.bytes()?)))
        .collect::<Result<_>>()?;
    let mut is_exact = true;
    for sizes in &case.sizes {
        let arguments = seeded_inputs(unit, entry, sizes, case.seed)?;
        let tallies = tally(&unit.with_kernel(kernel.clone()), entry, &arguments)?;
        let size =
            |name: Name| sizes.iter().find(|size| size.0 == name.as_str()).map(|size| size.1);
        let space = |event: &Event| match event {
            Event::Load(name) | Event::Store(name) => {
                kernel.variable(*name).and_then(|it| it.space)
            }
            Event::Operation(..) => None,
        };
        let mut check = |what: &str,
                         counted: Vec<(Event, Quantity)>,
                         keeps: &dyn Fn(&Event) -> bool,
                         tallied: fn(&Tally) -> i64| {
            let mut totals = Totals::new();
            for (event, count) in counted.iter().filter(|(event, _)| keeps(event)) {
                let total = totals.entry(format!("{event:?}")).or_insert((0, true));
                *total = (
                    total.0 + count.evaluate(&size)?,
                    total.1 && count.precision == Precision::Exact,
                );
            }
            let seen: BTreeMap<String, i128> = (tallies.iter().filter(|(event, _)| keeps(event)))
                .map(|(event, tally)| (format!("{event:?}"), tallied(tally).into()))
                .collect();
            for event in totals.keys().chain(seen.keys()) {
                let (count, exact) = totals.get(event).copied().unwrap_or((0, true));
                let seen = seen.get(event).copied().unwrap_or(0);
                let holds = if exact { count == seen } else { count >= seen };
                assert!(holds, "{what} of {event} at {sizes:?}: {count}, not {seen}\n{case}");
                is_exact &= exact;
            }
            Ok::<_, Diagnostic>(())
        };
        let is_shared = |event: &Event| space(event) != Some(AddressSpace::Private);
        let is_global = |event: &Event| space(event) == Some(AddressSpace::Global);
        check("work items", events(&by_item), &is_shared, |it| it.work_items)?;
        check("groups", events(&by_group), &|it| is_shared(it) && !is_global(it), |it| it.groups)?;
        check("bytes", bytes.clone(), &is_global, |it| it.elements * random::ELEMENT_BYTES)?;
    }
    Ok(is_exact)
}

type Maps = (CountMap<OperationKey>, CountMap<AccessKey>);

fn events((operations, accesses): &Maps) -> Vec<(Event, Quantity)> {
    let operations =
        operations.iter().map(|(key, n)| (Event::Operation(key.dtype, key.arithmetic), n.clone()));
    let accesses = accesses.iter().map(|(key, n)| (access(key.direction, key.variable), n.clone()));
    operations.chain(accesses).collect()
}

fn access(direction: Direction, variable: Name) -> Event {
    if direction == Direction::Load { Event::Load(variable) } else { Event::Store(variable) }
}
