mod mesh {
    #[inline(never)]
    pub fn solve() {
        for step in 0..200_000_000_u64 {
            std::hint::black_box(step);
        }
    }
}

fn main() {
    mesh::solve();
}
