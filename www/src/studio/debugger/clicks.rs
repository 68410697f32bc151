//! Finds the element of an output that lies under a click, from what the page's tables and pictures
//! say of themselves.

use web_sys::{Element, MouseEvent};

use crate::protocol::{Goal, Results};

pub fn clicked(event: &MouseEvent, results: &Results) -> Option<Goal> {
    let target: Element = leptos::prelude::event_target(event);
    let card = target
        .closest("[data-testid^=buffer-]")
        .ok()??
        .get_attribute("data-testid")?;
    let buffer = results
        .buffers
        .iter()
        .find(|buffer| Some(&*buffer.name) == card.strip_prefix("buffer-"))?;
    let cells = target
        .closest("[data-cells]")
        .ok()??
        .get_attribute("data-cells")?;
    let (area, numbers) = (
        target.get_bounding_client_rect(),
        cells
            .split(' ')
            .filter_map(|number| number.parse().ok())
            .collect::<Vec<f64>>(),
    );
    let (x, y) = (
        f64::from(event.client_x()) - area.left(),
        f64::from(event.client_y()) - area.top(),
    );
    let index = match numbers[..] {
        // A picture is as large as fits inside its padding, and centred.
        [width, height, step, row, padding] => {
            let scale = ((area.width() - 2.0 * padding) / width)
                .min((area.height() - 2.0 * padding) / height);
            let [x, y] = [
                (x - area.width() / 2.0) / scale + width / 2.0,
                (y - area.height() / 2.0) / scale + height / 2.0,
            ];
            // Each item of an array has a pixel of its own.
            let field = target.closest("[data-field]").ok()??;
            let field: usize = field.get_attribute("data-field")?.parse().ok()?;
            let fields = warpline::data::view::fields(buffer.element);
            let drawn = fields
                .get(field)
                .map_or(buffer.element.ty(), |(_, part)| part.ty);
            let items: u32 = drawn.dimensions().1.iter().product();
            ((0.0..width).contains(&x) && y >= 0.0)
                .then(|| (y.floor() * step * row + x.floor() * step) as usize / items as usize)?
        }
        // A line of a table has cells of one width. A hex dump counts bytes.
        [step, cell, is_hex] => {
            let first = usize::from_str_radix(
                &target.parent_element()?.get_attribute("data-index")?,
                if is_hex > 0.0 { 16 } else { 10 },
            )
            .ok()?;
            let column = x / area.width() * target.text_content()?.chars().count() as f64 / cell;
            (column < step).then(|| {
                (first + column as usize)
                    / if is_hex > 0.0 {
                        buffer.element.bytes()
                    } else {
                        1
                    }
            })?
        }
        _ => return None,
    };
    (index < buffer.length).then(|| Goal::Output(buffer.name.clone(), index as u32))
}
