// Spends its time in a closure, called from a trait's method.

struct Counter(u64);

trait Work {
    fn work(&mut self);
}

#[inline(never)]
fn repeat<F: FnMut()>(mut step: F) {
    for _ in 0..2000 {
        step();
    }
}

impl Work for Counter {
    #[inline(never)]
    fn work(&mut self) {
        repeat(|| {
            for turn in 1..20_000 {
                self.0 = (self.0 * 31 + turn) % (1_000_003 + turn);
            }
        });
        self.0 += 1;
    }
}

fn main() {
    let mut counter = Counter(1);
    counter.work();
    std::process::exit((counter.0 == 0) as i32);
}
