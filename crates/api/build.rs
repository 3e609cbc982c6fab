fn main() {
    // Under whichever of its names it is linked, the loader then sees one library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libperfsuite.so.1");
    // Our thread destructor and fork handler must outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
