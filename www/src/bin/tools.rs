fn main() {
    www::workers::tools::start();
}
