//! Gives the library its soname, and keeps it loaded for the sake of its threads.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libblas.so.3,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
