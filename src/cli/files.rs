//! Files, standard input and standard output.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use warpline::data::{Format, image};
use warpline::ir::Element;
use warpline::link::Link;
use warpline::outcome::Output;
use warpline::{Compiled, Inputs, Library, Source, limits};

/// A program's bytes. A share link may stand in place of a path.
pub fn program(path: &str) -> Result<Vec<u8>> {
    if !Path::new(path).exists() && Link::split(path).is_some() {
        return Ok(path.into());
    }
    read(path, Source::MOST_BYTES as u64).with_context(|| path.to_string())
}

/// Reads at most one byte more than `limit`, so that an endless stream is refused like a long file.
pub fn read(path: &str, limit: u64) -> Result<Vec<u8>> {
    static TAKEN: OnceLock<()> = OnceLock::new();
    let mut bytes = Vec::new();
    if path != "-" {
        let file = File::open(path)?;
        bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    } else if TAKEN.set(()).is_ok() {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        bail!("standard input can be read only once");
    }
    Ok(bytes)
}

pub fn write(path: Option<&str>, bytes: &[u8]) -> Result<()> {
    match path {
        None | Some("-") => Ok(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?),
        Some(path) => fs::write(path, bytes).with_context(|| path.to_string()),
    }
}

pub fn library(folder: Option<&Path>) -> Result<Library> {
    let (mut library, mut pending) = (Library::standard().clone(), Vec::from_iter(folder.map(Path::to_owned)));
    while let Some(path) = pending.pop() {
        if path.extension().is_some_and(|extension| extension == "warp") {
            let script = crate::report::Script::read(&path.to_string_lossy(), &library)?;
            script.or_report(library.add(&script.text))?;
        } else if path.is_dir() || Some(&*path) == folder {
            pending.extend(
                fs::read_dir(&path).with_context(|| path.display().to_string())?.flatten().map(|entry| entry.path()),
            );
        }
    }
    Ok(library)
}

fn is_png(path: &str, element: Element) -> bool {
    element != Element::Byte && path.to_ascii_lowercase().ends_with(".png")
}

/// Fills a buffer from a file. An image also sets the params `width` and `height`, where the program has them.
pub fn load(inputs: &mut Inputs, compiled: &Compiled, buffer: &str, path: &str, column: Option<&str>) -> Result<()> {
    // An unknown name is for the planner to report.
    let element = compiled
        .checked
        .buffers()
        .find(|found| &*found.1.name == buffer)
        .map_or(Element::Byte, |found| found.1.element);
    let file = read(path, limits::BUFFER_BYTES)?;
    let data = if is_png(path, element) {
        let (pixels, size) = decode_png(&file).context("this is not a valid PNG file")?;
        for (name, value) in ["width", "height"].into_iter().zip(size) {
            if compiled.checked.params.iter().any(|param| param.is_public && &*param.name == name) {
                inputs.params.entry(name.into()).or_insert(value.to_string());
            }
        }
        image::from_pixels(&pixels, element)?
    } else {
        Format::of(path, element).decode(file, element, buffer, column)?
    };
    inputs.data.insert(buffer.into(), data);
    Ok(())
}

pub fn save(output: &Output, path: Option<&str>, inputs: &Inputs) -> Result<()> {
    match (path.unwrap_or_default(), Format::of(path.unwrap_or_default(), output.element)) {
        (name, _) if is_png(name, output.element) => write(path, &encode_png(output, inputs)?),
        (_, Format::Raw) => write(path, &output.bytes),
        (_, format) => write(path, &format.encode(&output.bytes, output.element)),
    }
}

/// RGBA bytes, with the width and the height.
fn decode_png(file: &[u8]) -> Result<(Vec<u8>, [u32; 2])> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size =
        reader.output_buffer_size().filter(|&size| size as u64 <= limits::BUFFER_BYTES).context("it is too large")?;
    let mut pixels = vec![0; size];
    let frame = reader.next_frame(&mut pixels)?;
    if frame.color_type == png::ColorType::GrayscaleAlpha {
        pixels = pixels.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect();
    }
    Ok((pixels, [frame.width, frame.height]))
}

fn encode_png(output: &Output, inputs: &Inputs) -> Result<Vec<u8>> {
    let length = output.length();
    let named = output.view.and_then(|view| view.1).or_else(|| inputs.params.get("width")?.parse().ok());
    let width = named.map_or(length.isqrt(), |width| width as usize);
    if width == 0 || !length.is_multiple_of(width) || (named.is_none() && width * width != length) {
        bail!("`{}` is not a whole number of rows; give its width with `@view(image(width))`", output.name);
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, (length / width) as u32);
    encoder.set_color(png::ColorType::Rgba);
    let pixels: Vec<u8> = (0..length).flat_map(|index| image::pixel(output.element, &output.bytes, index)).collect();
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}
