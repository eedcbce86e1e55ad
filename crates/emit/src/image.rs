//! Reading and writing OpenCL images.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Diagnostic, Name, Scalar, Type};

use crate::printer::Printer;
use crate::value::Precedence::Any;
use crate::vector::lane_of;

impl Printer<'_> {
    pub fn read_image(&mut self, image: Name, element: &Value) {
        let Some((suffix, channel, count)) = self.channels(image, element.ty) else { return };
        // A wide value is stored as its bits; a narrow one is read as a whole channel.
        if element.ty.element() != Some(channel) {
            let lanes = if let Type::Vector(_, lanes) = element.ty {
                lanes.to_string()
            } else {
                String::new()
            };
            let scalar = element.ty.element().unwrap_or(channel);
            self.put_all([
                if scalar.size() == 8 { "as_" } else { "convert_" },
                self.dialect.scalars[scalar as usize],
                &lanes,
                "(",
            ]);
        }
        self.put_all(["read_image", suffix, "("]);
        self.image_and_coordinates(image, element);
        self.put_all([
            ").",
            &"xyzw"[..count],
            if element.ty.element() == Some(channel) { "" } else { ")" },
        ]);
    }

    pub fn write_image(&mut self, image: Name, element: &Value, value: &Value) {
        let Some((suffix, channel, count)) = self.channels(image, element.ty) else { return };
        self.indent();
        self.block(|printer| {
            let mut texel = printer.bind("ww_texel", value);
            if value.ty.element().is_some_and(|scalar| scalar.size() == 8) {
                texel = Value::new(
                    Type::Vector(channel, count as u8),
                    Operation::Symbol(format!("as_uint{count}(ww_texel)").into()),
                    [],
                );
            }
            let channels: Vec<Value> = (0..4)
                .map(|lane| lane_of(&texel, lane % count as u8).converted(channel.into()))
                .collect();
            printer.indent();
            printer.put_all(["write_image", suffix, "("]);
            printer.image_and_coordinates(image, element);
            printer.put(", ");
            printer.value(&Value::new(Type::Vector(channel, 4), Operation::Vector, channels), Any);
            printer.put(");\n");
        });
    }

    /// The last axis is the image's first coordinate.
    fn image_and_coordinates(&mut self, image: Name, element: &Value) {
        let mut coordinates: Vec<Value> = element
            .args
            .iter()
            .rev()
            .map(|index| index.clone().converted(Scalar::Int32.into()))
            .collect();
        coordinates.extend((coordinates.len() == 3).then(|| Value::integer(Scalar::Int32, 0)));
        self.put_name(image);
        match coordinates.len() {
            1 => self.enclosed(", ", &coordinates, ""),
            2 => self.enclosed(", (int2) (", &coordinates, ")"),
            _ => self.enclosed(", (int4) (", &coordinates, ")"),
        }
    }

    /// The suffix of the access functions, the channels' type, and how many channels hold a `ty`.
    fn channels(&mut self, image: Name, ty: Type) -> Option<(&'static str, Scalar, usize)> {
        let lanes = if let Type::Vector(_, lanes) = ty { usize::from(lanes) } else { 1 };
        let channels = match ty.element().filter(|scalar| !scalar.is_complex() && !scalar.is_half())
        {
            Some(Scalar::Float32) => Some(("f", Scalar::Float32, lanes)),
            Some(wide) if wide.size() == 8 => Some(("ui", Scalar::UInt32, 2 * lanes)),
            Some(unsigned) if unsigned.is_unsigned() => Some(("ui", Scalar::UInt32, lanes)),
            signed => signed.map(|_| ("i", Scalar::Int32, lanes)),
        };
        let channels = channels.filter(|&(.., count)| count <= 4);
        if channels.is_none() {
            self.refuse(
                Diagnostic::error(format!("the image `{image}` cannot hold {ty}"))
                    .help("pass it as an ordinary array"),
            );
        }
        channels
    }
}
