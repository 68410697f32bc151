//! Files of numbers, and views of buffers.

mod buffers;
mod floats;
mod formats;
mod samples;
mod structs;
mod tables;

use warpline::data::{self, Choice, Choices, Loaded, Refusal, Request};
use warpline::ir::{Element, Scalar, Type};
use warpline::{Inputs, Output};

use self::samples::{npy, npy_in_order, npz, png};

const VEC2: Type = Type::vector(Scalar::F32, 2);
const VEC3: Type = Type::vector(Scalar::F32, 3);
const VEC4: Type = Type::vector(Scalar::F32, 4);

/// `choices` is as on the command line, as in `column=x header=yes`.
fn read(
    name: &str,
    file: impl Into<Vec<u8>>,
    element: impl Into<Element>,
    choices: &str,
) -> Result<Loaded, Refusal> {
    let parsed = choices
        .split_whitespace()
        .map(|choice| choice.split_once('=').unwrap());
    let choices = parsed.fold(Choices::default(), |all, (option, value)| {
        all.with(Choice::parse(option, value).unwrap())
    });
    data::read(
        file.into(),
        Request {
            file_name: name,
            buffer: "price",
            element: element.into(),
            is_matrix: false,
            choices: &choices,
        },
    )
}

#[track_caller]
fn floats(name: &str, file: impl Into<Vec<u8>>, choices: &str) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&read(name, file, Type::F32, choices).unwrap().bytes)
}

/// The message, and then each choice on offer.
#[track_caller]
fn refusal(
    name: &str,
    file: impl Into<Vec<u8>>,
    element: impl Into<Element>,
    choices: &str,
) -> String {
    let Refusal { diagnostic, offers } = read(name, file, element, choices).unwrap_err();
    offers.iter().fold(diagnostic.message, |text, offer| {
        format!("{text} | {}={}", offer.option(), offer.value())
    })
}

fn output(element: impl Into<Element>, bytes: &[u8], shape: Option<Vec<u32>>) -> Output {
    Output {
        name: "y".into(),
        element: element.into(),
        bytes: bytes.into(),
        view: None,
        shape,
    }
}
