//! The class of counts.

use pyo3::prelude::*;
use pyo3::types::PyString;
use warpwright_analyze::{Precision, Quantity};
use warpwright_ir::{Diagnostic, ErrorKind, Name};
use warpwright_poly::{Count, Domain, Set};

use crate::convert::{Object, is_islpy, object, to_assumptions};
use crate::error::{Result, value_error};
use crate::guard::guarded;
use crate::imports::imported;

/// A count as a function of a kernel's sizes, valid where the kernel's assumptions hold.
#[pyclass(frozen, name = "GuardedPwQPolynomial", module = "warpwright.statistics")]
pub struct Polynomial(pub Quantity);

/// Reads a count, an integer, or one of islpy's piecewise quasi-polynomials.
fn to_quantity(value: &Object<'_>) -> Result<Option<Quantity>> {
    if let Ok(polynomial) = value.cast::<Polynomial>() {
        return Ok(Some(polynomial.get().0.clone()));
    }
    if let Ok(number) = value.extract::<i64>() {
        return Ok(Some(Count::constant(number).into()));
    }
    if is_islpy(value)? { parse(value.str()?.to_str()?).map(Some) } else { Ok(None) }
}

fn parse(text: &str) -> Result<Quantity> {
    let count = warpwright_poly::parse_count(text);
    Ok(count.map_err(|error| value_error(format!("`{text}` is not a count: {error}")))?.into())
}

/// Reads those of the `wanted` sizes that the mapping has.
fn to_sizes(sizes: &Object<'_>, wanted: &[Name]) -> Result<Vec<(Name, i64)>> {
    let mut values = Vec::new();
    for &name in wanted.iter().filter(|_| !sizes.is_none()) {
        if sizes.contains(name.as_str())? {
            let message = || format!("the size `{name}` must be an integer that fits 64 bits");
            let value = sizes.get_item(name.as_str())?.extract();
            values.push((name, value.map_err(|_| Diagnostic::new(ErrorKind::Type, message()))?));
        }
    }
    Ok(values)
}

impl Polynomial {
    fn combine<'py>(
        &self,
        other: &Object<'py>,
        operation: fn(&Quantity, &Quantity) -> Quantity,
    ) -> PyResult<Object<'py>> {
        let py = other.py();
        Ok(match to_quantity(other)? {
            Some(other) => object(py, Polynomial(operation(&self.0, &other)))?,
            None => py.NotImplemented().into_bound(py),
        })
    }
}

#[pymethods]
impl Polynomial {
    #[new]
    #[pyo3(signature = (pwqpolynomial, valid_domain = None))]
    fn new(pwqpolynomial: &Object<'_>, valid_domain: Option<&Object<'_>>) -> PyResult<Polynomial> {
        let mut quantity = match to_quantity(pwqpolynomial)? {
            Some(quantity) => quantity,
            None => parse(pwqpolynomial.cast::<PyString>()?.to_str()?)?,
        };
        if let Some(domain) = valid_domain {
            quantity.assumptions = to_assumptions(domain)?.into();
        }
        Ok(Polynomial(quantity))
    }

    #[staticmethod]
    fn zero() -> Polynomial {
        Polynomial(Count::zero().into())
    }

    /// The value at these sizes.
    #[pyo3(signature = (value_dict))]
    fn eval_with_dict(&self, value_dict: &Object<'_>) -> PyResult<i128> {
        guarded(value_dict.py(), || {
            let sizes =
                to_sizes(value_dict, &[self.0.count.names(), self.0.assumptions.names()].concat())?;
            Ok(self
                .0
                .evaluate(&|name| sizes.iter().find(|size| size.0 == name).map(|size| size.1))?)
        })
    }

    /// Whether the sizes alone decide it. If not, it is an upper bound or has no value at all.
    #[getter]
    fn is_exact(&self) -> bool {
        self.0.precision == Precision::Exact
    }

    /// The loop whose bounds, computed as the kernel runs, leave it without a value.
    #[getter]
    fn data_dependent_loop(&self) -> Option<&'static str> {
        if let Precision::Unknown(name) = self.0.precision { Some(name.as_str()) } else { None }
    }

    /// The count as islpy's `PwQPolynomial`.
    #[getter]
    fn pwqpolynomial<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        guarded(py, || {
            self.0.require_value()?;
            Ok(imported!(py, "islpy", "PwQPolynomial")?
                .call1((self.0.simplified().to_string(),))?)
        })
    }

    /// The sizes for which it holds, as an islpy set.
    #[getter]
    fn valid_domain<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let domain = Domain { dims: Vec::new(), set: Set::clone(&self.0.assumptions) };
        imported!(py, "islpy", "Set")?.call1((domain.to_string(),))?.call_method0("params")
    }

    /// The islpy space of `pwqpolynomial`.
    #[getter]
    fn space<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.pwqpolynomial(py)?.getattr("space")
    }

    fn __add__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.combine(other, |left, right| left + right)
    }

    fn __radd__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.__add__(other)
    }

    fn __mul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.combine(other, |left, right| left * right)
    }

    fn __rmul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.__mul__(other)
    }

    fn __eq__(&self, other: &Polynomial) -> bool {
        self.0 == other.0
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("GuardedPwQPolynomial(\"{}\")", self.0)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (Vec<u8>,))> {
        let bytes = postcard::to_stdvec(&self.0).map_err(|error| value_error(error.to_string()))?;
        Ok((py.get_type::<Polynomial>().getattr("_from_bytes")?, (bytes,)))
    }

    #[staticmethod]
    fn _from_bytes(data: &[u8]) -> PyResult<Polynomial> {
        Ok(Polynomial(postcard::from_bytes(data).map_err(|error| value_error(error.to_string()))?))
    }
}
