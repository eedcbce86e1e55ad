//! Reads the mangled names of OpenCL's built-in functions, which tell signed types from unsigned.

use crate::Number;

/// The type of a built-in function's parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mangled {
    /// The type of its lanes, or of those that it points to. An event has none.
    pub number: Option<Number>,
    pub lanes: u64,
    pub is_pointer: bool,
    pub is_const: bool,
    pub is_volatile: bool,
}

const EVENT: Mangled =
    Mangled { number: None, lanes: 1, is_pointer: false, is_const: false, is_volatile: false };

const CODES: [(&str, Number); 12] = [
    ("a", Number::Signed(1)),
    ("c", Number::Signed(1)),
    ("s", Number::Signed(2)),
    ("i", Number::Signed(4)),
    ("l", Number::Signed(8)),
    ("h", Number::Unsigned(1)),
    ("t", Number::Unsigned(2)),
    ("j", Number::Unsigned(4)),
    ("m", Number::Unsigned(8)),
    ("Dh", Number::Float(2)),
    ("f", Number::Float(4)),
    ("d", Number::Float(8)),
];

impl Mangled {
    /// The name of the type, or of what it points to.
    pub fn name(&self) -> String {
        let scalar = self.number.and_then(Number::name).unwrap_or("event_t");
        if self.lanes == 1 { scalar.into() } else { format!("{scalar}{}", self.lanes) }
    }

    /// The size of that type.
    pub fn bytes(&self) -> u64 {
        self.number.map_or(8, Number::bytes) as u64 * self.lanes.next_power_of_two()
    }
}

/// A function's name and parameters.
pub(super) fn demangle(symbol: &str) -> Option<(&str, Vec<Mangled>)> {
    let mut reader = Reader { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
    let (name, mut parameters) = (reader.name()?, Vec::new());
    while !reader.rest.is_empty() && reader.rest != "v" {
        parameters.push(reader.ty()?);
    }
    Some((name, parameters))
}

struct Reader<'t> {
    rest: &'t str,
    /// The compound types so far, which later ones refer to by position.
    seen: Vec<Mangled>,
}

impl<'t> Reader<'t> {
    fn ty(&mut self) -> Option<Mangled> {
        if let Some(&(_, number)) = CODES.iter().find(|code| self.take(code.0)) {
            return Some(Mangled { number: Some(number), ..EVENT });
        }
        let ty = if self.take("S") {
            let position;
            (position, self.rest) = self.rest.split_once('_')?;
            let position = usize::from_str_radix(position, 36).map_or(0, |position| position + 1);
            return self.seen.get(position).copied();
        } else if self.take("P") {
            Mangled { is_pointer: true, ..self.ty()? }
        } else if self.take("Dv") {
            let lanes = self.number()? as u64;
            self.take("_");
            Mangled { lanes, ..self.ty()? }
        } else if self.rest.starts_with(['U', 'V', 'K']) {
            // The address space is left out: the argument's own type has it.
            self.rest = self.rest.strip_prefix("U3AS").map_or(Some(self.rest), |it| it.get(1..))?;
            let (is_volatile, is_const) = (self.take("V"), self.take("K"));
            Mangled { is_const, is_volatile, ..self.ty()? }
        } else {
            (self.name()? == "ocl_event").then_some(EVENT)?
        };
        self.seen.push(ty);
        Some(ty)
    }

    fn name(&mut self) -> Option<&'t str> {
        let (length, name) = (self.number()?, self.rest);
        self.rest = name.get(length..)?;
        name.get(..length)
    }

    fn number(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        digits.parse().ok()
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(symbol: &str) -> Option<String> {
        let (name, parameters) = demangle(symbol)?;
        let parameter = |it: &Mangled| {
            let qualifier = if it.is_const { "const " } else { "" };
            format!("{qualifier}{}{}", it.name(), if it.is_pointer { "*" } else { "" })
        };
        Some(format!("{name}({})", parameters.iter().map(parameter).collect::<Vec<_>>().join(", ")))
    }

    #[test]
    fn names_give_their_types() {
        for (symbol, expected) in [
            ("_Z12get_work_dimv", "get_work_dim()"),
            ("_Z10vload_halfmPU3AS1KDh", "vload_half(ulong, const half*)"),
            ("_Z6selectDv4_fS_Dv4_j", "select(float4, float4, uint4)"),
            ("_Z5fractDv2_dPU3AS3S_", "fract(double2, double2*)"),
            ("_Z17wait_group_eventsiPU3AS49ocl_event", "wait_group_events(int, event_t*)"),
        ] {
            assert_eq!(shown(symbol).as_deref(), Some(expected));
        }
        assert_eq!(shown("_Z15get_image_width14ocl_image2d_ro"), None);
    }
}
