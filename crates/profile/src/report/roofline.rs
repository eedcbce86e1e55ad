//! The roofline plot, as SVG.

use std::fmt::{self, Formatter};

use super::plot::{Axis, BOTTOM, LEFT, RIGHT, TOP, WIDTH, write_frame, write_text};
use crate::units::{metric, significant};

/// The rates that a device can reach at each arithmetic intensity, and those that kernels did reach.
#[derive(Clone, Debug)]
pub struct Roofline {
    /// Bytes a second.
    pub bandwidth: f64,
    /// Each flat roof's name, and its operations a second.
    pub ceilings: Vec<(String, f64)>,
    /// The kernels.
    pub marks: Vec<Mark>,
}

/// A kernel's place under the roof.
#[derive(Clone, Debug)]
pub struct Mark {
    /// Its name.
    pub label: String,
    /// Operations a byte.
    pub intensity: f64,
    /// Operations a second.
    pub rate: f64,
    /// The rate that the roof allows it.
    pub attainable: f64,
}

impl Roofline {
    pub(super) fn write_svg(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let peaks = self.ceilings.iter().map(|ceiling| ceiling.1);
        let ridges = peaks.clone().map(|peak| peak / self.bandwidth);
        let shown = ridges.flat_map(|ridge| [ridge / 10.0, ridge * 10.0]);
        let x = Axis::around(shown.chain(self.marks.iter().map(|it| it.intensity)), (LEFT, RIGHT));
        let leftmost = x.least();
        let rates = peaks.chain(self.marks.iter().map(|mark| mark.rate));
        let y = Axis::around(rates.chain([leftmost * self.bandwidth]), (BOTTOM, TOP));

        let label = "arithmetic intensity (FLOP per byte)";
        write_frame(f, "Roofline plot", (&x, &y), (significant, "FLOP/s"), label)?;
        self.write_roofs(f, &x, &y, leftmost)?;
        for Mark { label, intensity, rate, attainable } in &self.marks {
            let (across, down, roof) = (x.at(*intensity), y.at(*rate), y.at(*attainable));
            writeln!(f, "<path class=\"gap\" d=\"M{across:.1} {down:.1}V{roof:.1}\"/>")?;
            writeln!(f, "<circle class=\"mark\" cx=\"{across:.1}\" cy=\"{down:.1}\" r=\"5\"/>")?;
            let (anchor, shift) = if across > WIDTH / 2.0 { ("end", -9.0) } else { ("start", 9.0) };
            let text = format!("{label:.40}: {}", metric(*rate, "FLOP/s"));
            write_text(f, "mark", (across + shift, down + 15.0), anchor, &text)?;
        }
        writeln!(f, "</svg>")
    }

    fn write_roofs(&self, f: &mut Formatter<'_>, x: &Axis, y: &Axis, leftmost: f64) -> fmt::Result {
        let start = y.at(leftmost * self.bandwidth);
        let highest = self.ceilings.iter().map(|ceiling| ceiling.1).fold(0.0, f64::max);
        for (name, peak) in &self.ceilings {
            let (ridge, height) = (x.at(peak / self.bandwidth), y.at(*peak));
            writeln!(
                f,
                "<path class=\"roof\" d=\"M{LEFT} {start:.1}L{ridge:.1} {height:.1}H{RIGHT}\"/>"
            )?;
            // The top roof has its name above it, so that two close ones stay legible.
            let baseline = if *peak == highest { height - 7.0 } else { height + 16.0 };
            let text = format!("{name}: {}", metric(*peak, "FLOP/s"));
            write_text(f, "limit", (RIGHT - 4.0, baseline), "end", &text)?;
        }
        let (run, rise) = (x.at(highest / self.bandwidth) - LEFT, y.at(highest) - start);
        let angle = rise.atan2(run).to_degrees();
        writeln!(f, "<g transform=\"translate({LEFT} {start:.1}) rotate({angle:.1})\">")?;
        let text = format!("memory: {}", metric(self.bandwidth, "B/s"));
        write_text(f, "limit", (run.hypot(rise) - 8.0, -8.0), "end", &text)?;
        writeln!(f, "</g>")
    }
}
