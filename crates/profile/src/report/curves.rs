//! Bandwidth against the size of a copy, as SVG.

use std::fmt::{self, Formatter};

use super::plot::{Axis, BOTTOM, LEFT, RIGHT, TOP, write_frame, write_text};
use crate::units::metric;

/// Each curve's name, and its sizes in bytes with their bytes a second.
#[derive(Clone, Debug)]
pub struct Curves(pub Vec<(String, Vec<(usize, f64)>)>);

impl Curves {
    pub(super) fn write_svg(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let points = self.0.iter().flat_map(|curve| &curve.1);
        if points.clone().next().is_none() {
            return Ok(());
        }
        let x = Axis::around(points.clone().map(|point| point.0 as f64), (LEFT, RIGHT));
        let y = Axis::around(points.map(|point| point.1), (BOTTOM, TOP));
        let ticks: (fn(f64) -> String, _) = (|size| metric(size, "B"), "B/s");
        write_frame(f, "Bandwidth curves", (&x, &y), ticks, "size of a copy")?;
        for (number, (name, points)) in self.0.iter().enumerate() {
            let point = |&(size, rate): &(usize, f64)| {
                format!("{:.1},{:.1} ", x.at(size as f64), y.at(rate))
            };
            let points: String = points.iter().map(point).collect();
            writeln!(f, "<polyline class=\"curve series{number}\" points=\"{points}\"/>")?;
            let legend = (LEFT + 12.0, TOP + 20.0 + 17.0 * number as f64);
            write_text(f, &format!("series{number}"), legend, "start", name)?;
        }
        writeln!(f, "</svg>")
    }
}
