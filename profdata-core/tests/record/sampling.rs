use std::time::Duration;

use profdata_core::record::{self, Profiler, Sampler, Sampling};
use profdata_core::{Frame, Mode, ProfileData};

use super::{NOW, isolated, pass, rows};

/// A sampler on the clock that [`pass`] moves.
fn exact(profiler: &Profiler) -> Sampler {
    profiler.sampler(Sampling::wall(1000).with_own_timer().with_clock(|| NOW.get())).unwrap()
}

fn sample(sampler: &mut Sampler, names: &str) {
    sampler.sample(|stack| names.split('|').for_each(|name| stack.push(Frame::new(name))));
}

fn only(profiles: Result<Vec<ProfileData>, record::RecordError>) -> ProfileData {
    let [profile] = profiles.unwrap().try_into().unwrap();
    profile
}

fn wait_until_due(sampler: &Sampler) {
    for _ in 0..30_000 {
        if sampler.is_due() {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("no tick came");
}

#[test]
fn samples_are_a_time_flame_with_lines_and_a_period() {
    let profiler = Profiler::new();
    let mut sampler = exact(&profiler);
    let frames = [
        Frame::new("main").at("a.star", 7).starting_at(1).in_module("app"),
        Frame::new("f").at("b.star", 3).at_column(5).inlined(),
        Frame::new("0x2a")
            .in_module("a.so")
            .with_build_id("ab")
            .with_linker_name("_f")
            .at_address(42),
    ];
    pass(40);
    sampler.sample(|stack| {
        frames.iter().rev().for_each(|&frame| stack.push(frame));
        stack.reverse();
    });
    drop(sampler);
    let file = tempfile::NamedTempFile::new().unwrap();
    profiler.save(file.path()).unwrap();
    let profile = only(ProfileData::read_all(file.path()).map_err(Into::into));
    assert_eq!(profile.mode(), Mode::TimeFlame);
    assert_eq!([profile.total("time"), profile.total("samples")], [Some(40), Some(1)]);
    assert_eq!(profile.as_tree().unwrap().stacks().next().unwrap().frames(), frames);
    let period = profile.metadata().period().unwrap();
    assert_eq!((period.value(), period.kind(), period.unit()), (1_000_000, "wall", "nanoseconds"));
}

#[test]
fn code_that_polls_late_gets_its_share_however_long_it_runs() {
    for native in [30, 301, 702, 2500, 50_001] {
        let profiler = Profiler::new();
        let mut sampler = exact(&profiler);
        let (ticker, mut now) = (sampler.ticker(), 0);
        // Ticks come each 997 ns. The loop polls at each step, and the native call at its end.
        for _ in 0..997 {
            for (name, steps, step) in [("loop", 100, 7), ("native", 1, native)] {
                for _ in 0..steps {
                    let end = now + step;
                    while now < end {
                        let next = end.min((now / 997 + 1) * 997);
                        pass(next - std::mem::replace(&mut now, next));
                        if now % 997 == 0 {
                            ticker.tick();
                        }
                    }
                    if sampler.is_due() {
                        sample(&mut sampler, name);
                    }
                }
            }
        }
        let profile = only(profiler.profiles());
        let stacks = profile.as_tree().unwrap().stacks();
        let times = Vec::from_iter(stacks.map(|stack| stack.values().next().unwrap() as u64));
        assert_eq!(times, [997 * 700, 997 * native]);
    }
}

#[test]
fn idle_time_is_left_out_and_the_time_before_it_is_kept() {
    let profiler = Profiler::new();
    let mut sampler = exact(&profiler);
    pass(5);
    sampler.pause();
    pass(1000);
    sampler.ticker().tick();
    sample(&mut sampler, "idle");
    sampler.ticker().tick();
    sampler.resume();
    assert!(!sampler.is_due());
    pass(2);
    sampler.sample(|_| {});
    assert_eq!(rows(&only(profiler.profiles())), ["(no stack) [7, 1]"]);
}

#[test]
fn each_profiler_has_its_own_samples_and_take_gives_the_new_ones() {
    let profilers = [Profiler::new(), Profiler::new()];
    let [mut first, mut second] = profilers.each_ref().map(exact);
    pass(3);
    sample(&mut first, "main|a");
    assert_eq!(rows(&only(profilers[0].take())), ["main|a [3, 1]"]);
    pass(4);
    sample(&mut first, "main|b");
    sample(&mut second, "other");
    assert_eq!(rows(&only(profilers[0].take())), ["main|b [4, 1]"]);
    assert!(rows(&only(profilers[0].take())).is_empty());
    assert_eq!(rows(&only(profilers[0].profiles())), ["main|a [3, 1]", "main|b [4, 1]"]);
    assert_eq!(rows(&only(profilers[1].profiles())), ["other [7, 1]"]);
}

#[test]
fn samples_take_the_place_of_zones() {
    let profiler = Profiler::new();
    profiler.enable("time-flame").unwrap();
    let mut sampler = exact(&profiler);
    drop(profiler.function("zone", "", 0).enter());
    pass(3);
    sample(&mut sampler, "sampled");
    assert_eq!(rows(&only(profiler.profiles())), ["sampled [3, 1]"]);
}

#[test]
fn paths_past_the_limit_go_to_a_marked_frame() {
    let profiler = Profiler::new();
    profiler.set_path_limit(2);
    let mut sampler = exact(&profiler);
    for number in (0..1000).chain([0]) {
        pass(2);
        sample(&mut sampler, &format!("main|f{number}"));
    }
    assert_eq!(rows(&only(profiler.profiles())), ["main|(other) [1998, 999]", "main|f0 [4, 2]"]);
}

#[test]
fn a_bad_rate_is_an_error() {
    let profiler = Profiler::new();
    for rate in [0, 100_001] {
        let error = profiler.sampler(Sampling::wall(rate)).unwrap_err().to_string();
        assert_eq!(error, format!("cannot sample: the rate is {rate} Hz, and must be 1 to 100000"));
    }
    assert!(profiler.allocation_sampler(0).is_err());
    assert!(profiler.profiles().unwrap().is_empty());
}

#[cfg(unix)]
#[test]
fn cpu_time_leaves_out_waiting_and_follows_the_vm_to_another_thread() {
    let profiler = Profiler::new();
    let mut sampler = profiler.sampler(Sampling::cpu(1).with_own_timer()).unwrap();
    let error = profiler.sampler(Sampling::wall(1)).unwrap_err();
    assert!(error.to_string().contains("cannot mix wall and CPU time"));
    sampler.pause();
    let elsewhere = std::thread::spawn(move || {
        sampler.resume();
        std::thread::sleep(Duration::from_millis(200));
        sampler.ticker().tick();
        sample(&mut sampler, "sleep");
        sample(&mut sampler, "work");
    });
    elsewhere.join().unwrap();
    let profile = only(profiler.profiles());
    assert!(matches!(&rows(&profile)[..], [row] if row.starts_with("work ")));
    assert!(profile.total("time") < Some(100_000_000));
    assert_eq!(profile.metadata().period().unwrap().kind(), "cpu");
}

#[cfg(target_os = "linux")]
#[test]
fn samplers_share_one_thread_which_ends_with_the_last() {
    isolated(&[], || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        for _ in 0..3 {
            let start =
                |rate: u32| Profiler::new().sampler(Sampling::wall(500 + rate % 3)).unwrap();
            let samplers = Vec::from_iter((0..50).map(start));
            samplers.iter().for_each(wait_until_due);
            assert_eq!(threads(), before + 1);
            drop(samplers);
            // The kernel lists a thread for a moment after it is joined.
            let pause = || std::thread::sleep(Duration::from_millis(1));
            assert!((0..1000).inspect(|_| pause()).any(|_| threads() == before));
        }
    });
}

#[test]
fn a_sampler_keeps_save_at_exit_from_switching_everything_on() {
    let file = tempfile::NamedTempFile::new().unwrap();
    isolated(&[("PROFDATA_FILE", file.path().to_str().unwrap())], || {
        let mut sampler = exact(&Profiler::global());
        record::save_at_exit();
        assert!(!Profiler::global().is_recording());
        for _ in 0..2 {
            pass(3);
            sample(&mut sampler, "main");
            record::save().unwrap();
        }
    });
    if !super::is_child() {
        let saved = only(ProfileData::read_all(file.path()).map_err(Into::into));
        assert_eq!((rows(&saved), saved.metadata().runs()), (vec!["main [6, 2]".to_owned()], 1));
    }
}

#[test]
fn sampled_allocations_have_unbiased_totals() {
    const SEEDS: u64 = 200;
    // The sizes add up to the period, so a fixed stride would always find the same one.
    let sizes = [("a", 8), ("b", 120), ("c", 896), ("d", 3072)];
    let profiler = Profiler::new();
    for seed in 0..SEEDS {
        let mut sampler = profiler.allocation_sampler(4096).unwrap().with_seed(seed);
        for (name, bytes) in sizes.into_iter().cycle().take(4 * 500) {
            if sampler.count(bytes) {
                sampler.sample(|stack| stack.push(Frame::value_type(name)));
            }
        }
    }
    let profile = only(profiler.profiles());
    assert_eq!(profile.mode(), Mode::HeapFlameAllocated);
    assert_eq!(profile.metadata().period().unwrap().value(), 4096);
    let stacks = Vec::from_iter(profile.as_tree().unwrap().stacks());
    assert_eq!(stacks.len(), sizes.len());
    for (stack, (_, bytes)) in stacks.iter().zip(sizes) {
        let (objects, chance) = (500.0 * SEEDS as f64, 1.0 - (bytes as f64 / -4096.0).exp());
        let deviation = ((1.0 - chance) / (chance * objects)).sqrt();
        for (found, exact) in stack.values().zip([objects * bytes as f64, objects]) {
            assert!((found as f64 / exact - 1.0).abs() < 4.0 * deviation, "{bytes}: {found}");
        }
    }
}

#[test]
fn native_and_anonymous_functions_are_told_apart() {
    let profiler = Profiler::new();
    let mut sampler = profiler.allocation_sampler(1).unwrap();
    assert!(sampler.count(1000));
    let frames =
        [Frame::new("").at("a.js", 1), Frame::new("sort").at("a.js", 2), Frame::new("sort")];
    sampler.sample(|stack| frames.into_iter().for_each(|frame| stack.push(frame)));
    let flame = only(profiler.profiles());
    let stack = flame.as_tree().unwrap().stacks().next().unwrap();
    let found = Vec::from_iter(stack.frames().iter().map(|it| (it.name(), it.module())));
    assert_eq!(found, [("(anonymous)", None), ("sort", None), ("sort", Some("(native)"))]);
}
