//! The Java sources are built into the crate, so a change to them must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=../jvm/src/main");
}
