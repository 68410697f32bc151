//! Properties of text, wire files and links, over random programs and random damage to them.

use expect_test::expect;
use warpline::link::Link;
use warpline::{Library, syntax};

use crate::{agree, generator, properties};

pub fn damaged(bytes: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let (mut bytes, length) = (bytes.to_vec(), bytes.len());
    let (at, from) = (rng.usize(..length), rng.usize(..length));
    match rng.u32(..4) {
        0 => bytes.truncate(at),
        1 => {
            bytes[at] = if rng.bool() {
                bytes[from]
            } else {
                rng.u8(..20)
            }
        }
        2 => drop(bytes.drain(at..length.min(at + rng.usize(1..9)))),
        _ => drop(bytes.splice(
            at..at,
            bytes[from..length.min(from + rng.usize(1..12))].to_vec(),
        )),
    }
    bytes
}

#[test]
fn formatting_keeps_the_meaning() {
    for source in (0..150).map(generator::program) {
        let formatted = syntax::format(&source).unwrap();
        assert_eq!(
            warpline::compile(&formatted).unwrap().wgsl(),
            warpline::compile(&source).unwrap().wgsl()
        );
        assert_eq!(syntax::format(&formatted).unwrap(), formatted);
    }
}

#[test]
fn formatting_keeps_comments_and_spellings() {
    let source = "\u{feff}// top\r\nin  xs :u32[]=[0xFF,'a', // inside\n2];/* beside */\n\n\n\n\
        kernel k over 1{ // open\nlet y=((1+2))*3&4;\n\n// alone\nif y{}else{if y{\n// empty\n\
        }}}// end";
    expect![[r#"
        // top
        // inside
        in xs: u32[] = [0xFF, 'a', 2]; /* beside */

        kernel k over 1 { // open
            let y = ((1 + 2) * 3) & 4;

            // alone
            if y {} else if y {
                // empty
            }
        } // end
    "#]]
    .assert_eq(&syntax::format(source).unwrap());
}

#[test]
fn formatting_lays_out_structs_loops_and_switches() {
    let source = "struct  Pair{key:u32,value:f16[2][3],}
        struct Body{ // open
        // above
        at:vec3f, // beside
        mass:f32
        // last
        }
        fn f(xs:&Pair[],t:& f32[][16],s:&bytes){var n=0;while(n<3){n+=1;// step
        }
        switch n{ // why
        // first
        case 1,2:{break;}

        default{}// none
        }
        for k in 9..0 by-2{xs[k].value[1][2]=1.5h;}}";
    let formatted = syntax::format(source).unwrap();
    expect![[r#"
        struct Pair { key: u32, value: f16[2][3] }

        struct Body { // open
            // above
            at: vec3f, // beside
            mass: f32,
            // last
        }

        fn f(xs: &Pair[], t: &f32[][16], s: &bytes) {
            var n = 0;
            while n < 3 {
                n += 1; // step
            }
            switch n { // why
                // first
                case 1, 2 {
                    break;
                }

                default {} // none
            }
            for k in 9..0 by -2 {
                xs[k].value[1][2] = 1.5h;
            }
        }
    "#]]
    .assert_eq(&formatted);
    assert_eq!(syntax::format(&formatted).unwrap(), formatted);
}

#[test]
fn damaged_text_and_links_are_handled() {
    let mut rng = fastrand::Rng::with_seed(7);
    for case in agree::CASES.iter().flat_map(|file| file.split("// ----\n")) {
        let fragment = Link {
            source: case.into(),
            view: Vec::new(),
        }
        .fragment();
        for _ in 0..40 {
            let text = damaged(case.as_bytes(), &mut rng);
            let held = std::panic::catch_unwind(|| properties::text(&text));
            assert!(held.is_ok(), "{}", String::from_utf8_lossy(&text));
            properties::link(&damaged(fragment.as_bytes(), &mut rng));
        }
    }
}

#[test]
fn what_the_fuzzers_found_stays_fixed() {
    include_str!("../cases/found.warp")
        .split("// ----\n")
        .for_each(|case| properties::text(case.as_bytes()));
}

#[test]
fn links_follow_their_format() {
    // Made with Python's zlib and base64.
    let link = Link::read("https://example.org/play/#v1.y04tykvNUchWqK4FAA&tab=msl")
        .unwrap()
        .unwrap();
    assert_eq!(
        link,
        Link {
            source: "kernel k {}".into(),
            view: vec![("tab".into(), "msl".into())]
        }
    );
    let fragment = Link {
        source: generator::program(1),
        view: Vec::new(),
    }
    .fragment();
    for end in (4..fragment.len() - 1).step_by(7) {
        assert!(
            Link::read(&fragment[..end])
                .unwrap_err()
                .to_string()
                .contains("cut off")
        );
    }
    let bomb = Link {
        source: " ".repeat((16 << 20) + 1),
        view: Vec::new(),
    }
    .fragment();
    assert!(
        Link::read(&bomb)
            .unwrap_err()
            .to_string()
            .contains("16 MiB")
    );
    assert!(
        Link::read("#v2.AAAA")
            .unwrap_err()
            .to_string()
            .contains("newer")
    );
    assert!(matches!(
        warpline::Source::read(b"// see #v1.abc", Library::standard()),
        Ok(warpline::Source::Text(_))
    ));
}
