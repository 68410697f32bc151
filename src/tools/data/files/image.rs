//! Images. Samples are taken as they are stored: no colour profile is applied, and alpha is not
//! multiplied in.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{
    AnimationDecoder, DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat,
    ImageReader, ImageResult,
};

use super::{Encoded, Loaded, Refusal, UNPACKED_BYTES, invalid};
use crate::base::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::ir::value::round_to_half;
use crate::ir::{Element, Scalar, Type};
use crate::run::outcome::Output;
use crate::tools::data::columns::Column;

pub(super) fn read(file: &[u8], element: Element) -> Result<Loaded, Refusal> {
    // An array is a row of pixels.
    let (pixel, row) = match element.ty().as_array() {
        Some((pixel, length)) => (pixel, Some(length)),
        None => (element.ty(), None),
    };
    let is_floats = pixel.is_plain() && pixel.scalar.is_float() && pixel.rows != 2;
    if element == Element::Byte || !(pixel == Type::U32 || is_floats) {
        return Err(invalid(format!(
            "an image fills a buffer of u32, or of 1, 3 or 4 floats such as vec4f, not one of {element}"
        )));
    }
    if is_cut_jpeg(file) {
        return Err(invalid("this JPEG is cut off"));
    }
    let (image, is_turned) = decode(file, pixel.into())
        .map_err(|error| invalid(format!("this image cannot be read: {error}")))?;
    let colour = image.color();
    let is_deep = colour.bytes_per_pixel() > colour.channel_count();
    let shape = match row {
        None => vec![image.height(), image.width()],
        Some(width) if width == image.width() => vec![image.height()],
        Some(width) => {
            return Err(invalid(format!(
                "the image is {} pixels wide, but each {element} is a row of {width}",
                image.width()
            )));
        }
    };
    let unit = |sample: u16| f32::from(sample) / 65535.0;
    let grey = |&[red, green, blue, _]: &[u16; 4]| match colour.has_color() {
        true => 0.2126 * unit(red) + 0.7152 * unit(green) + 0.0722 * unit(blue),
        false => unit(red),
    };
    let bytes = if pixel == Type::U32 {
        image.into_rgba8().into_raw()
    } else {
        let samples = image.into_rgba16();
        let (stride, size) = (pixel.stride(), pixel.scalar.size());
        let mut bytes = vec![0; samples.len() / 4 * stride];
        for (samples, bytes) in samples.as_chunks().0.iter().zip(bytes.chunks_mut(stride)) {
            let levels = match pixel.rows {
                1 => [grey(samples); 4],
                _ => samples.map(unit),
            };
            for (level, bytes) in levels[..pixel.rows.into()]
                .iter()
                .zip(bytes.chunks_mut(size))
            {
                pixel.scalar.write(&[level.to_bits()], bytes);
            }
        }
        bytes
    };
    let manner = match pixel.rows {
        1 if is_floats && colour.has_color() => ", as greys",
        3 if colour.has_alpha() => ", without its alpha",
        _ => "",
    };
    let origin = if is_animated(file).unwrap_or(false) {
        "the first frame of an animation"
    } else {
        "an image"
    };
    let turned = if is_turned { ", turned upright" } else { "" };
    let loss = match pixel.scalar {
        Scalar::U32 => Some("a u32 keeps 8"),
        Scalar::F16 => Some("an f16 keeps 11"),
        _ => None,
    };
    Ok(Loaded {
        loss: loss.filter(|_| is_deep).map(|keeps| {
            format!("{keeps} of each channel's 16 bits, where an f32 or a vec4f keeps them all")
        }),
        ..Loaded::new(bytes, shape, element, &format!("{origin}{manner}{turned}"))
    })
}

/// The decoder would fill the rest with grey. The marker of the end follows that of the last scan.
fn is_cut_jpeg(file: &[u8]) -> bool {
    let last = |marker: u8| file.windows(2).rposition(|pair| pair == [0xff, marker]);
    // A phone may put a video after the end, in which any bytes can stand.
    let (scan, end) = (last(0xda), last(0xd9));
    file.starts_with(b"\xff\xd8") && end < scan && !file.windows(4).any(|word| word == b"ftyp")
}

fn is_animated(file: &[u8]) -> ImageResult<bool> {
    let reader = Cursor::new(file);
    Ok(match image::guess_format(file)? {
        ImageFormat::Gif => GifDecoder::new(reader)?.into_frames().nth(1).is_some(),
        ImageFormat::Png => PngDecoder::new(reader)?.is_apng()?,
        ImageFormat::WebP => WebPDecoder::new(reader)?.has_animation(),
        _ => false,
    })
}

/// Also says whether the file asked for it to be turned.
fn decode(file: &[u8], element: Element) -> ImageResult<(DynamicImage, bool)> {
    let mut decoder = ImageReader::new(Cursor::new(file))
        .with_guessed_format()?
        .into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > UNPACKED_BYTES / element.bytes() as u64 {
        return Err(std::io::Error::other(format!(
            "{width} × {height} pixels are past the limit of {} MiB",
            UNPACKED_BYTES.div_ceil(1 << 20)
        ))
        .into());
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok((image, orientation != Orientation::NoTransforms))
}

pub(super) fn write(output: &Output) -> Result<Encoded<'static>> {
    let output = output.grid();
    let name = quoted(&output.name);
    let ty = output.element.ty();
    let length = output.length();
    let refusal = |message: String| Diagnostic::error(Code::Unsupported, message);
    if !ty.is_plain() || ty.scalar == Scalar::U64 {
        return Err(refusal(format!("{name} holds {ty}, which is not a pixel")).into());
    }
    let square = Some(length.isqrt())
        .filter(|side| side * side == length && output.element != Element::Byte);
    let width = output.width().map(|width| width as usize).or(square);
    let Some(width) =
        width.filter(|&width| length > 0 && width > 0 && length.is_multiple_of(width))
    else {
        return Err(refusal(format!("{name} is not a whole number of rows"))
            .hint("give its width with `@view(image(width))`")
            .into());
    };
    let pixels: Vec<u8> = (0..length).flat_map(|index| output.pixel(index)).collect();
    let mut file = Vec::new();
    image::codecs::png::PngEncoder::new(&mut file)
        .write_image(
            &pixels,
            width as u32,
            (length / width) as u32,
            ExtendedColorType::Rgba8,
        )
        .map_err(|error| refusal(format!("{name} cannot be written as an image: {error}")))?;
    let mut columns = Column::all(output.element);
    columns.retain(|column| column.scalar.is_float());
    let elements = output.bytes.chunks_exact(output.element.bytes());
    let mut floats = elements.flat_map(|pixel| columns.iter().map(|column| column.float(pixel)));
    let is_level = |&float: &f32| {
        let level = (float * 255.0).round();
        let is_near = match ty.scalar {
            Scalar::F16 => round_to_half(level / 255.0) == float,
            _ => (float * 255.0 - level).abs() < 1e-3,
        };
        (0.0..=1.0).contains(&float) && is_near
    };
    let between = floats.find(|float| !is_level(float));
    let loss = between.map(|float| {
        format!("a PNG keeps 256 levels from 0 to 1, and {float:?} is not one of them")
    });
    Ok(Encoded {
        file: file.into(),
        loss,
    })
}
