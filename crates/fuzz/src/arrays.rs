//! What the steps that change a kernel's arguments make of the arrays that are passed for them.

use warpwright::interpret::Arguments;
use warpwright::{HostArray, Step};

/// Turns `arrays` for the kernel before `step` into the same data for the kernel after it.
pub(crate) fn follow(step: &Step, arrays: &mut Arguments) {
    match step {
        Step::RenameArgument(step) => {
            let renamed = arrays.remove(&step.old_name);
            arrays.extend(renamed.map(|array| (step.new_name, array)));
        }
        Step::SplitArrayAxis(step) => {
            for name in &step.array_names.0 {
                arrays.entry(*name).and_modify(|array| split(array, step.axis_nr, step.count));
            }
        }
        Step::ConcatenateArrays(step) => {
            let parts: Vec<HostArray> =
                step.array_names.0.iter().filter_map(|name| arrays.remove(name)).collect();
            arrays.extend(step.new_name.zip(parts.into_iter().reduce(appended)));
        }
        Step::ToBatched(step) => {
            let count = step.nbatches.0.evaluate(&|_| None).unwrap_or(1) as usize;
            for name in &step.batch_varying_args.0 {
                arrays.entry(*name).and_modify(|array| {
                    array.shape.insert(0, count);
                    array.bytes = array.bytes.repeat(count);
                });
            }
        }
        _ => {}
    }
}

/// Divides `axis` into blocks of `count`, and fills the last one up with zeros.
fn split(array: &mut HostArray, axis: usize, count: i64) {
    let (length, count) = (array.shape[axis], count as usize);
    if !array.bytes.is_empty() {
        let run = array.bytes.len() / array.shape[..axis].iter().product::<usize>();
        let padding = vec![0; run / length * (length.next_multiple_of(count) - length)];
        array.bytes = array.bytes.chunks(run).flat_map(|run| [run, &padding].concat()).collect();
    }
    array.shape.splice(axis..=axis, [length.div_ceil(count), count]);
}

/// The two, joined along their first axis.
fn appended(mut first: HostArray, second: HostArray) -> HostArray {
    first.shape[0] += second.shape[0];
    first.bytes.extend(second.bytes);
    first
}
