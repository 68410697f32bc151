//! The page and its engine are one module, which is downloaded and compiled once and shares its
//! code between them.

fn main() {
    if web_sys::window().is_some() {
        www::app::start()
    } else {
        www::workers::engine::start()
    }
}
