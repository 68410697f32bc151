fn main() {
    www::studio::start();
}
