//! Has the library's suite use PostgreSQL.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=on_postgres");
}
