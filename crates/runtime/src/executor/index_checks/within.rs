//! The function that checks one index, in each target's language.

use std::any::Any;
use std::fmt;

use warpwright_ir::{
    Diagnostic, ForeignValue, Function, Kernel, Name, Preamble, Result, Scalar, Signature, Target,
    Type,
};

/// `within(table, site, index)`
pub(super) struct Within;

impl Within {
    pub(super) const NAME: &str = "warpwright_within";

    pub(super) fn table_type() -> Type {
        Type::Opaque(Name::new("warpwright_table"))
    }

    /// Defines the table's type, which the kernel needs even if all its checks are in dead code.
    pub(super) fn table_preamble(target: Target) -> Preamble {
        let ((_, space, long), table) = (spellings(target), Self::table_type());
        Preamble { key: table.to_string(), code: format!("typedef {space}{long} *{table};") }
    }
}

/// The function's qualifiers, the table's address space, and the 64-bit integer.
fn spellings(target: Target) -> (&'static str, &'static str, &'static str) {
    match target {
        Target::OpenCl => ("", "__global ", "long"),
        Target::Cuda => ("static __device__ ", "", "long long"),
        Target::C => ("static inline ", "", "long long"),
        Target::Ispc => ("static inline uniform ", "uniform ", "int64"),
    }
}

impl Function for Within {
    fn specialize(&self, _: &Kernel, target: Target, _: &[Type]) -> Result<Option<Signature>> {
        let (qualifiers, _, long) = spellings(target);
        let uniform = if target == Target::Ispc { "uniform " } else { "" };
        let (name, table) = (Name::new(Self::NAME), Self::table_type());
        let code = format!(
            "{qualifiers}int {name}({uniform}{table} table, {uniform}int site, {uniform}{long} index)
{{
  {uniform}{table} row = table + 4 * site;
  if (row[0] <= index && index < row[1])
    return 1;
  row[2] = 1;
  row[3] = index;
  return 0;
}}"
        );
        Ok(Some(Signature {
            name,
            name_in_target: name,
            arguments: vec![table, Scalar::Int32.into(), Scalar::Int64.into()],
            results: vec![Scalar::Int32.into()],
            preambles: vec![Preamble { key: Self::NAME.into(), code }],
        }))
    }
}

impl ForeignValue for Within {
    fn equals(&self, other: &dyn ForeignValue) -> bool {
        (other as &dyn Any).is::<Self>()
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Err(Diagnostic::bug("a kernel with index checks is never stored"))
    }

    fn as_function(&self) -> Option<&dyn Function> {
        Some(self)
    }
}

impl fmt::Display for Within {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}
