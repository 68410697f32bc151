fn main() {
    www::workers::engine::start();
}
