//! Kernels that any kernel may call without defining them: counter-based random numbers.
//!
//! `numbers, next = philox4x32(counter, key)` gives four random words and the counter to use next.
//! The generators are Philox-4x32-10 and Threefry-4x32-20 of Salmon, Moraes, Dror and Shaw, "Parallel
//! random numbers: as easy as 1, 2, 3" (2011). The suffixes `_f32` and `_f64` give floats in [0, 1).

use warpwright_ir::{Action, Kernel, Name, Op, Result, Scalar, Shape, Type, Unit, Variable};

use crate::{DataItem, KernelSpec, make_kernel};

/// The unit whose entry point is `kernel`, with the library kernels that it calls.
pub fn with_library(kernel: Kernel) -> Result<Unit> {
    let mut unit = Unit::from(kernel.clone());
    for statement in kernel.statements.iter() {
        if let Action::Call { value, .. } = &statement.action
            && let Some(&Op::Call(name)) = value.op()
            && !unit.callables.contains_key(&name)
            && let Some(spec) = generator(name)
        {
            unit = unit.with_kernel(make_kernel(spec)?);
        }
    }
    Ok(unit)
}

fn generator(name: Name) -> Option<KernelSpec> {
    let (family, suffix) = name.split_once("4x32")?;
    let (rounds, key_words) = match family {
        "philox" => (philox(), 2),
        "threefry" => (threefry(), 4),
        _ => return None,
    };
    // Each draw leaves a word in `x#`. A `float64` takes two.
    let (result, draws): (_, &[&str]) = match suffix {
        "" => (Scalar::UInt32, &["<> r# = x#"]),
        "_f32" => (Scalar::Float32, &["<float32> r# = min(x#*2.3283064365386963e-10, 0.99999994)"]),
        "_f64" => (
            Scalar::Float64,
            &[
                "<float64> r# = x#*2.3283064365386963e-10",
                "r# = r# + (x# >> 11)*1.1102230246251565e-16",
            ],
        ),
        _ => return None,
    };
    let mut body = vec![each_word("<uint32> c# = counter.s#")];
    for draw in draws {
        body.extend([each_word("x# = c#"), rounds.clone(), each_word(draw), ADVANCE.into()]);
    }
    let lane = if suffix.is_empty() {
        "uint"
    } else if result == Scalar::Float32 {
        "float"
    } else {
        "double"
    };
    body.push(format!("numbers = make_{lane}4(r0, r1, r2, r3)\nnext = make_uint4(c0, c1, c2, c3)"));

    let words = |lanes| Some(Type::Vector(Scalar::UInt32, lanes));
    let scalars = |names: &str, ty: Scalar| {
        Variable::temporary(names.into(), Some(ty.into()), Shape::of([]), None)
    };
    let mut data = vec![
        Variable::array("numbers".into(), Some(Type::Vector(result, 4)), Shape::of([])),
        Variable::array("next".into(), words(4), Shape::of([])),
        Variable::value("counter".into(), words(4)),
        Variable::value("key".into(), words(key_words)),
        scalars("x0, x1, x2, x3", Scalar::UInt32),
    ];
    data.push(if family == "philox" {
        scalars("p, q", Scalar::UInt64)
    } else {
        scalars("parity", Scalar::UInt32)
    });
    let data = data.into_iter().map(DataItem::from).collect();
    Some(KernelSpec {
        name,
        data,
        seq_dependencies: true,
        ..KernelSpec::new(&[], &body.join("\n"))
    })
}

/// Adds one to the 128 bits of the counter.
const ADVANCE: &str = "c0 = c0 + 1
    c1 = c1 + (c0 == 0)
    c2 = c2 + (c0 == 0 and c1 == 0)
    c3 = c3 + (c0 == 0 and c1 == 0 and c2 == 0)";

fn each_word(line: &str) -> String {
    ["0", "1", "2", "3"].map(|word| line.replace('#', word)).join("\n")
}

fn philox() -> String {
    const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
    let round = |number: u32| {
        let ([first, second], [low, high]) =
            (MULTIPLIERS, KEY_STEPS.map(|step| step.wrapping_mul(number)));
        format!(
            "p = x0\nq = x2\np = p*{first}\nq = q*{second}
            x0 = q >> 32 ^ x1\nx0 = x0 ^ key.s0 + {low}\nx1 = q
            x2 = p >> 32 ^ x3\nx2 = x2 ^ key.s1 + {high}\nx3 = p\n"
        )
    };
    (0..10).map(round).collect()
}

fn threefry() -> String {
    const PARITY: u32 = 0x1BD1_1BDA;
    const ROTATIONS: [[u32; 2]; 8] =
        [[10, 26], [11, 21], [13, 27], [23, 5], [6, 20], [17, 11], [25, 10], [18, 20]];
    let inject = |number: usize| {
        let keys = ["key.s0", "key.s1", "key.s2", "key.s3", "parity"];
        let lines =
            (0..4).map(|word| format!("x{word} = x{word} + {}\n", keys[(number + word) % 5]));
        format!("{}x3 = x3 + {number}\n", lines.collect::<String>())
    };
    let mut text = format!("parity = key.s0 ^ key.s1 ^ key.s2 ^ key.s3 ^ {PARITY}\n{}", inject(0));
    for round in 0..20 {
        let pairs = if round % 2 == 0 { [(0, 1), (2, 3)] } else { [(0, 3), (2, 1)] };
        for ((sum, turned), bits) in pairs.into_iter().zip(ROTATIONS[round % 8]) {
            text += &format!(
                "x{sum} = x{sum} + x{turned}\nx{turned} = (x{turned} << {bits} | x{turned} >> {}) ^ x{sum}\n",
                32 - bits
            );
        }
        if round % 4 == 3 {
            text += &inject(round / 4 + 1);
        }
    }
    text
}
