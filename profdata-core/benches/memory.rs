//! The peak memory of generated code and of short-lived profilers, beside that of a tenth as much.

#[path = "../tests/memory/work.rs"]
mod work;

use profdata_core::record::Profiler;

fn compare(what: &str, count: u32, job: impl Fn(u32)) {
    let [few, many] = [count / 10, count].map(|count| work::left_and_peak(|| job(count)).1);
    let ratio = many as f64 / few as f64;
    println!("{count} {what}: {ratio:.2}x the memory of a tenth ({many} bytes against {few})");
}

fn main() {
    for instruments in ["off", "time-flame,bytecode,heap-flame-retained"] {
        compare(&format!("generated functions, {instruments}"), 1_000_000, |count| {
            let profiler = Profiler::new();
            profiler.enable(instruments).unwrap();
            work::functions(&profiler, count);
        });
    }
    compare("profilers made and dropped", 100_000, work::profilers);
}
