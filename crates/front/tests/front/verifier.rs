//! The verifier names each broken invariant.

use warpwright_front::kernel;
use warpwright_ir::{Item, Kernel, LoopTag, NameSet, State, Variable, verify};

type Damage = fn(&mut Kernel);

fn linearized(kernel: &mut Kernel, items: Vec<Item>) {
    (kernel.state, kernel.linearization) = (State::Linearized, Some(items.into()));
}

#[test]
fn each_kind_of_damage_is_found() {
    let sound = kernel(&["{[i]: 0 <= i < n}"], "<> t = x[i] {id=a}\ny[i] = t {id=b}").unwrap();
    verify(&sound).unwrap();
    let cases: [(Damage, &str); 11] = [
        (|k| k.args.insert(Variable::value("i".into(), None)), "`i` is declared twice"),
        (
            |k| k.args.get_mut("x".into()).unwrap().axis_names = Some(vec![]),
            "`x` has 1 axes, but 0 axis names",
        ),
        (
            |k| k.edit_loop("j".into(), |entry| entry.tag = Some(LoopTag::Unroll)),
            "`j` has a loop's attributes, but is in no domain",
        ),
        (|k| k.statements[1].id = "a".into(), "two statements have the id `a`"),
        (|k| _ = k.statements.remove(0), "there is no statement named `a`"),
        (|k| _ = k.statements[0].depends_on.insert("a".into()), "`a` depends on itself"),
        (|k| k.statements[0].within = NameSet::new(), "`i` is used outside its loop"),
        (|k| k.temporaries.retain(|_| false), "there is no argument or temporary named `t`"),
        (|k| k.state = State::Linearized, "a linearized kernel has no linearization"),
        (
            |k| {
                linearized(
                    k,
                    vec![Item::Enter("i".into()), Item::Run("a".into()), Item::Run("b".into())],
                )
            },
            "the linearization leaves `i` open",
        ),
        (
            |k| linearized(k, vec![Item::Run("a".into()); 2]),
            "the linearization runs `a` twice, or it does not exist",
        ),
    ];
    for (damage, message) in cases {
        let mut damaged = sound.clone();
        damage(&mut damaged);
        assert_eq!(verify(&damaged).unwrap_err().message(), message);
    }
}
