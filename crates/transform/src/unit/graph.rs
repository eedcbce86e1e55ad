//! A kernel's dependencies, drawn for Graphviz.

use warpwright_ir::{Item, Kernel, Space, nest};

/// The dependencies in the `dot` language. With `cluster_loops`, a box surrounds the statements of
/// each sequential loop, if the loops nest. With `label_by_id`, ids and texts change places.
pub fn get_dot_dependency_graph(kernel: &Kernel, cluster_loops: bool, label_by_id: bool) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&kernel.name))];
    for statement in kernel.statements.iter() {
        let (id, text) = (quoted(&statement.id), quoted(&statement.action.to_string()));
        let (label, tooltip) = if label_by_id { (&id, &text) } else { (&text, &id) };
        lines.push(format!("{id} [label={label},shape=\"box\",tooltip={tooltip}];"));
    }
    for statement in kernel.statements.iter() {
        let edge = |first| format!("{} -> {};", quoted(first), quoted(&statement.id));
        lines.extend(statement.depends_on.iter().map(|first| edge(first.as_str())));
    }
    let order = cluster_loops.then(|| nest(&Space::new(kernel)).ok()).flatten();
    lines.extend(order.iter().flatten().filter_map(|item| match item {
        Item::Enter(name) => Some(format!(
            "subgraph {} {{ label={};",
            quoted(&format!("cluster_{name}")),
            quoted(name)
        )),
        Item::Leave(_) => Some("}".into()),
        Item::Run(id) => Some(format!("{};", quoted(id))),
        _ => None,
    }));
    lines.push("}".into());
    lines.join("\n")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
