//! The kernel's counts, evaluated and summed by operation, by array and by statement.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;
use warpwright_analyze::{
    Counting, Direction, Precision, Quantity, count_accesses, count_operations,
    count_synchronization, footprints, without_bound_warnings,
};
use warpwright_ir::typed::Arithmetic;
use warpwright_ir::{AddressSpace, Name, Result, Scalar, Sizes, Unit};

use crate::units::grouped;

/// A count at the given sizes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Amount {
    /// The number, unless data decides it.
    pub value: Option<i128>,
    /// Why the number is missing or only an upper bound, if it is.
    pub caveat: Option<String>,
}

/// What a kernel computes and moves, counted for each work item.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Costs {
    /// Floating-point operations, in real numbers.
    pub float_operations: Amount,
    /// Those among them in double precision.
    pub float64_operations: Amount,
    /// The bytes that all loads from and stores to global memory ask for.
    pub global_bytes: Amount,
    /// The bytes of the distinct global elements that are loaded, and of those that are stored to.
    pub footprint_bytes: Amount,
    /// By type and operation.
    pub operations: Vec<OperationCount>,
    /// By array in global or local memory.
    pub arrays: Vec<ArrayTraffic>,
    /// By statement.
    pub statements: Vec<StatementCost>,
    /// The launches and barriers that one work item meets.
    pub synchronization: BTreeMap<&'static str, Amount>,
}

/// How often one sort of operation runs.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct OperationCount {
    pub dtype: String,
    pub name: String,
    pub count: Amount,
    /// The count for all sizes.
    pub formula: String,
}

/// The bytes that move to and from one array.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct ArrayTraffic {
    pub name: Name,
    pub space: AddressSpace,
    pub loaded_bytes: Amount,
    pub stored_bytes: Amount,
    /// In global memory: the bytes of the distinct elements loaded, plus those stored to.
    pub footprint_bytes: Option<Amount>,
}

/// One statement's share.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct StatementCost {
    pub id: Name,
    pub float_operations: Amount,
    pub global_bytes: Amount,
    pub local_bytes: Amount,
}

/// The floating-point operations of the kernel `entry`, with a function call as one.
pub fn float_operations(unit: &Unit, entry: Name, sizes: &Sizes) -> Result<Amount> {
    let mut costs = Costs::default();
    costs.add_operations(
        &without_bound_warnings(unit, entry)?,
        entry,
        sizes,
        &mut Statements::default(),
    )?;
    Ok(costs.float_operations)
}

type Statements = IndexMap<Name, StatementCost>;

impl Costs {
    pub(super) fn new(unit: &Unit, entry: Name, sizes: &Sizes) -> Result<Costs> {
        let unit = &without_bound_warnings(unit, entry)?;
        let (mut costs, mut statements) = (Costs::default(), Statements::default());
        costs.add_operations(unit, entry, sizes, &mut statements)?;
        costs.add_accesses(unit, entry, sizes, &mut statements)?;
        costs.add_footprints(unit, entry, sizes)?;
        for (event, count) in count_synchronization(unit, entry)? {
            costs.synchronization.insert(event.name(), Amount::new(&count, sizes)?);
        }
        Ok(Costs { statements: statements.into_values().collect(), ..costs })
    }

    fn add_operations(
        &mut self,
        unit: &Unit,
        entry: Name,
        sizes: &Sizes,
        statements: &mut Statements,
    ) -> Result<()> {
        let mut totals = BTreeMap::<(String, Arithmetic), Quantity>::new();
        for (key, count) in count_operations(unit, entry, &by_statement())? {
            if let Some(precision) = key.dtype.element().and_then(Scalar::precision) {
                let amount = Amount::new(&count, sizes)?.times(key.real_operations());
                self.float_operations.add(&amount);
                if precision == Scalar::Float64 {
                    self.float64_operations.add(&amount);
                }
                share(statements, key.statement).for_each(|it| it.float_operations.add(&amount));
            }
            let total = totals.entry((key.dtype.to_string(), key.arithmetic));
            total.and_modify(|total| *total = &*total + &count).or_insert(count);
        }
        for ((dtype, arithmetic), total) in totals {
            let (name, count) = (arithmetic.to_string(), Amount::new(&total, sizes)?);
            self.operations.push(OperationCount { dtype, name, count, formula: total.to_string() });
        }
        Ok(())
    }

    fn add_accesses(
        &mut self,
        unit: &Unit,
        entry: Name,
        sizes: &Sizes,
        statements: &mut Statements,
    ) -> Result<()> {
        let mut arrays = IndexMap::new();
        for (key, count) in count_accesses(unit, entry, &by_statement())? {
            let bytes = Amount::new(&count, sizes)?.times(key.dtype.size().unwrap_or(0) as i128);
            let array = arrays.entry(key.variable).or_insert_with(|| ArrayTraffic {
                name: key.variable,
                space: key.space,
                loaded_bytes: Amount::default(),
                stored_bytes: Amount::default(),
                footprint_bytes: None,
            });
            match key.direction {
                Direction::Load => array.loaded_bytes.add(&bytes),
                Direction::Store => array.stored_bytes.add(&bytes),
            }
            let shares = share(statements, key.statement);
            if key.space == AddressSpace::Global {
                self.global_bytes.add(&bytes);
                shares.for_each(|share| share.global_bytes.add(&bytes));
            } else {
                shares.for_each(|share| share.local_bytes.add(&bytes));
            }
        }
        self.arrays = arrays.into_values().collect();
        Ok(())
    }

    fn add_footprints(&mut self, unit: &Unit, entry: Name, sizes: &Sizes) -> Result<()> {
        let mut totals = BTreeMap::<Name, Amount>::new();
        let all = footprints(unit, entry)?;
        for footprint in all.into_iter().filter(|it| it.space == Some(AddressSpace::Global)) {
            let bytes = match footprint.bytes_at(sizes) {
                Ok(bytes) => Amount::new(&bytes, sizes)?,
                Err(reason) => Amount { value: None, caveat: Some(reason.message().to_owned()) },
            };
            self.footprint_bytes.add(&bytes);
            totals.entry(footprint.variable).or_default().add(&bytes);
        }
        self.arrays.iter_mut().for_each(|array| array.footprint_bytes = totals.remove(&array.name));
        Ok(())
    }
}

fn by_statement() -> Counting {
    Counting { by_statement: true, ..Counting::default() }
}

fn share(
    statements: &mut Statements,
    id: Option<Name>,
) -> impl Iterator<Item = &mut StatementCost> {
    let none = Amount::default;
    let new = |id| StatementCost {
        id,
        float_operations: none(),
        global_bytes: none(),
        local_bytes: none(),
    };
    id.map(|id| statements.entry(id).or_insert_with(|| new(id))).into_iter()
}

impl Amount {
    fn new(count: &Quantity, sizes: &Sizes) -> Result<Amount> {
        let value = match count.precision {
            Precision::Unknown(_) => None,
            _ => Some(count.evaluate(&|name| sizes.get(name))?),
        };
        let is_exact = count.precision == Precision::Exact;
        Ok(Amount { value, caveat: (!is_exact).then(|| count.precision.to_string()) })
    }

    fn times(self, factor: i128) -> Amount {
        Amount { value: self.value.map(|value| value.saturating_mul(factor)), ..self }
    }

    /// The reason for a missing value outranks that for a bound.
    fn add(&mut self, other: &Amount) {
        if self.caveat.is_none() || self.value.is_some() && other.value.is_none() {
            self.caveat.clone_from(&other.caveat);
        }
        self.value = self.value.zip(other.value).map(|(left, right)| left.saturating_add(right));
    }

    /// The number in the given spelling, marked if it is a bound.
    pub(super) fn spelled(&self, spell: impl Fn(i128) -> String) -> String {
        match (self.value, &self.caveat) {
            (None, _) => "not known".to_owned(),
            (Some(value), None) => spell(value),
            (Some(value), Some(_)) => format!("at most {}", spell(value)),
        }
    }
}

/// Exactly zero.
impl Default for Amount {
    fn default() -> Amount {
        Amount { value: Some(0), caveat: None }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(grouped))
    }
}
