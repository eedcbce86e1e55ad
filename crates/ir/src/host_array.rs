//! An array that owns its elements.

use serde::{Deserialize, Serialize};

use crate::{Constant, Scalar, Type};

/// A dense array in C order: a temporary's initial values, or data for the interpreter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostArray {
    /// The elements' type.
    pub dtype: Type,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, little-endian.
    pub bytes: Vec<u8>,
}

impl HostArray {
    /// An array whose element at each flat position is `value(position)`, converted to `dtype`.
    pub fn from_fn(
        dtype: Scalar,
        shape: &[usize],
        mut value: impl FnMut(usize) -> Constant,
    ) -> HostArray {
        let mut bytes = vec![0; dtype.size() * shape.iter().product::<usize>()];
        for (position, element) in bytes.chunks_exact_mut(dtype.size()).enumerate() {
            value(position).write_bytes(dtype, element);
        }
        HostArray { dtype: dtype.into(), shape: shape.to_vec(), bytes }
    }

    /// The array of shape `()` that holds `value`, converted to `dtype`.
    pub fn scalar(dtype: Scalar, value: Constant) -> HostArray {
        HostArray::from_fn(dtype, &[], |_| value)
    }

    /// The numbers in memory order, lane by lane for vectors. Structs have none.
    pub fn numbers(&self) -> Option<impl Iterator<Item = Constant>> {
        let scalar = self.dtype.element()?;
        Some(
            self.bytes
                .chunks_exact(scalar.size())
                .map(move |bytes| Constant::from_bytes(scalar, bytes)),
        )
    }
}
