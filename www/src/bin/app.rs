fn main() {
    www::app::start();
}
