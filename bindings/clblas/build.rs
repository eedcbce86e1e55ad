//! Gives the library its soname, and keeps it loaded for the sake of its handlers for `fork`.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libclBLAS.so.2,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
