fn main() {
    // Our exit handlers and thread destructors must outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
