//! Profilers as values. They share nothing, so most of these tests need no process of their own.

use profdata_core::record::{self, Profiler, ZoneClock};
use profdata_core::{MergeRule, Metric, Mode, ProfileData, Span, Unit, zone};

use crate::{NOW, isolated, pass, problems, recorded, rows, start};

fn profiler(instruments: &str) -> Profiler {
    let profiler = Profiler::with_clock(ZoneClock::Custom(|| NOW.get()));
    profiler.enable(instruments).unwrap();
    profiler
}

fn pick(profiles: Vec<ProfileData>, mode: Mode) -> ProfileData {
    profiles.into_iter().find(|each| each.mode() == mode).unwrap()
}

fn rows_of(profiler: &Profiler, mode: Mode) -> Vec<String> {
    rows(&pick(profiler.profiles().unwrap(), mode))
}

#[test]
fn two_vms_on_one_thread_have_separate_and_exact_profiles() {
    isolated(&[], || {
        start();
        let _host = zone!("host");
        let mut vms = [1, 2].map(|weight| {
            let profiler = profiler("all");
            (weight, profiler.task(), profiler.opcodes(["A", "B"]), profiler)
        });
        let mut open = Vec::new();
        for _ in 0..2 {
            for (weight, task, opcodes, profiler) in &mut vms {
                task.run(|| {
                    let function = profiler.function("f", "a.vm", 1);
                    let call = function.enter();
                    opcodes.set_function(&function);
                    profiler.statement("a.vm", Span::new((2, 1), (2, 5))).hit();
                    opcodes.record(*weight - 1);
                    profiler.counter(&Metric::new("steps", Unit::COUNT)).add(*weight as u64);
                    open.push((call, profiler.heap_type("list").allocate(*weight)));
                    pass(10 * *weight as u64);
                });
            }
        }
        for ((n, _, _, vm), op) in vms.iter().zip(["A", "B"]) {
            let time = 10 * n;
            let flame = [format!("f [{time}, 1]"), format!("f|f [{time}, 1]")];
            assert_eq!(rows_of(vm, Mode::TimeFlame), flame);
            assert_eq!(rows_of(vm, Mode::Statement), [format!("a.vm|2:1-5 [{}, 2]", 2 * time)]);
            assert!(rows_of(vm, Mode::Bytecode).contains(&format!("{op}|f [2]")));
            assert_eq!(rows_of(vm, Mode::BytecodePairs), [format!("{op}|{op} [1]")]);
            assert_eq!(rows_of(vm, Mode::HeapSummaryRetained), [format!("f|list [{}, 2]", 2 * n)]);
            let counters = pick(vm.profiles().unwrap(), Mode::Counters);
            assert_eq!(counters.total("steps"), Some(2 * *n as i128));
            assert_eq!(counters.metrics().len(), 1);
        }
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["host [60, 1]"]);
    });
}

#[test]
fn switches_are_a_profilers_own_and_take_gives_the_changes() {
    let (on, off) = (profiler("time-flame"), profiler(""));
    assert!(on.is_recording() && !off.is_recording());
    drop(off.function("f", "", 0).enter());
    assert!(off.profiles().unwrap().is_empty());
    on.enable("process").unwrap_err();

    let taken = || rows(&pick(on.take().unwrap(), Mode::TimeFlame));
    drop(on.function("early", "", 0).enter());
    let call = on.function("f", "", 0).enter();
    pass(3);
    assert_eq!(taken(), ["early [0, 1]", "f [3, 1]"]);
    on.set_enabled(false);
    pass(100);
    on.enable("time-flame").unwrap();
    pass(4);
    drop(call);
    assert_eq!(taken(), ["f [4, 0]"]);
    assert_eq!(taken(), [""; 0]);

    let folder = tempfile::tempdir().unwrap();
    on.save(folder.path().join("run.bin")).unwrap();
    let saved = ProfileData::read_all(folder.path().join("run.bin")).unwrap();
    assert_eq!(rows(&saved[0]), ["early [0, 1]", "f [7, 1]"]);
}

#[test]
fn take_misses_no_opcode_among_many_functions() {
    let profiler = profiler("bytecode");
    let functions = Vec::from_iter((0..600).map(|at| profiler.function(&format!("f{at}"), "", 0)));
    let mut opcodes = profiler.opcodes(["A"]);
    for function in &functions {
        opcodes.set_function(function);
        opcodes.record(0);
    }
    let taken = || rows(&pick(profiler.take().unwrap(), Mode::Bytecode));
    assert_eq!(taken().len(), 600);
    opcodes.record(0);
    opcodes.set_function(&functions[300]);
    opcodes.record(0);
    assert_eq!(rows_of(&profiler, Mode::Bytecode).len(), 600);
    assert_eq!(taken(), ["A|f300 [1]", "A|f599 [1]"]);
    opcodes.record(0);
    drop(opcodes);
    profiler.opcodes(["A"]).record(0);
    assert_eq!(taken(), ["A [1]", "A|f300 [1]"]);
}

#[test]
fn handles_outlive_their_profiler_and_cannot_reach_another() {
    let (first, second) = (profiler("all"), profiler("all"));
    let (function, mut opcodes) = (first.function("theirs", "", 0), second.opcodes(["A"]));
    first.opcodes(["A"]).set_function(&function);
    opcodes.set_function(&second.function("ours", "", 0));
    let (call, mut value) = (function.enter(), first.heap_type("list").allocate(8));
    drop(first);
    opcodes.set_function(&function);
    opcodes.record(0);
    drop((function, call));
    value.resize(9);
    drop(value);
    assert_eq!(rows_of(&second, Mode::Bytecode), ["A|theirs [1]"]);
    assert!(second.profiles().unwrap().iter().all(|each| each.mode() != Mode::TimeFlame));
}

#[test]
fn a_task_moves_between_threads_with_its_open_calls() {
    for clock in [ZoneClock::Wall, ZoneClock::ThreadCpu] {
        let profiler = Profiler::with_clock(clock);
        profiler.enable("time-flame").unwrap();
        let mut task = profiler.task();
        let call = task.run(|| profiler.function("main", "", 0).enter());
        let finish = move || {
            task.run(|| drop((profiler.function("inner", "", 0).enter(), call)));
            pick(profiler.profiles().unwrap(), Mode::TimeFlame)
        };
        let flame = std::thread::spawn(finish).join().unwrap();
        assert!(rows(&flame)[1].starts_with("main|inner ["));
        assert_eq!(flame.total("count"), Some(2));
    }
}

#[test]
fn a_call_that_moves_without_a_task_is_reported() {
    isolated(&[], || {
        let (profiler, problems) = (profiler("time-flame"), problems());
        let [outer, inner] = ["outer", "inner"].map(|name| profiler.function(name, "", 0).enter());
        std::thread::spawn(|| drop(inner)).join().unwrap();
        assert!(problems()[0].contains("outside the thread or task"));
        drop(outer);
        assert_eq!(problems(), [""; 0]);
    });
}

#[test]
fn threads_that_share_a_profiler_lose_nothing() {
    let profiler = profiler("all");
    let (function, list) = (profiler.function("f", "a.vm", 1), profiler.heap_type("list"));
    let steps = profiler.counter(&Metric::new("steps", Unit::COUNT));
    let work = |given: Vec<record::HeapValue>| {
        Vec::from_iter(given.into_iter().map(|_freed| {
            let _call = function.enter();
            steps.inc();
            pass(1);
            list.allocate(8)
        }))
    };
    let first = || Vec::from_iter((0..5000).map(|_| list.allocate(1)));
    let _kept = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| first()).map(|given| scope.spawn(|| work(given)));
        profiler.take().unwrap();
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(rows_of(&profiler, Mode::TimeFlame), ["f [20000, 20000]"]);
    assert_eq!(rows_of(&profiler, Mode::HeapFlameRetained), ["f|list [160000, 20000]"]);
    assert_eq!(pick(profiler.profiles().unwrap(), Mode::Counters).total("steps"), Some(20_000));
}

#[test]
fn a_generator_that_resumes_gets_time_and_no_call() {
    let profiler = profiler("time-flame,coverage");
    let generator = profiler.function("", "a.vm", 1);
    for enter in [record::Function::enter, record::Function::resume, record::Function::resume] {
        let _call = enter(&generator);
        pass(5);
    }
    assert_eq!(rows_of(&profiler, Mode::TimeFlame), ["(anonymous) [15, 1]"]);
    let coverage = pick(profiler.profiles().unwrap(), Mode::Coverage);
    assert_eq!(coverage.as_coverage().unwrap().files().next().unwrap().functions()[0].count(), 1);
}

#[test]
#[cfg(unix)]
fn the_cpu_clock_leaves_out_waiting() {
    let [wall, cpu] = [ZoneClock::Wall, ZoneClock::ThreadCpu].map(|clock| {
        let profiler = Profiler::with_clock(clock);
        profiler.enable("time-flame").unwrap();
        let _call = profiler.function("sleep", "", 0).enter();
        std::thread::sleep(std::time::Duration::from_millis(100));
        profiler.set_enabled(false);
        pick(profiler.profiles().unwrap(), Mode::TimeFlame).total("time").unwrap()
    });
    assert!(0 < cpu && cpu < wall / 2, "{cpu} ns against {wall} ns");
}

#[test]
fn past_the_path_limit_totals_stay_exact() {
    let profiler = profiler("time-flame,bytecode,heap-flame-allocated");
    profiler.set_path_limit(2);
    let (mut opcodes, list) = (profiler.opcodes(["A"]), profiler.heap_type("list"));
    let _main = profiler.function("main", "", 0).enter();
    for name in ["a", "b", "c", "d", "a"] {
        let function = profiler.function(name, "", 0);
        let _calls = [function.enter(), function.enter()];
        opcodes.set_function(&function);
        opcodes.record(0);
        drop(list.allocate(8));
        pass(10);
    }
    let flame = ["main [0, 1]", "main|(other) [30, 6]", "main|a [0, 2]", "main|a|(other) [20, 2]"];
    assert_eq!(rows_of(&profiler, Mode::TimeFlame), flame);
    assert_eq!(rows_of(&profiler, Mode::Bytecode), ["A|(other) [2]", "A|a [2]", "A|b [1]"]);
    let heap = ["main|(other)|list [24, 3]", "main|a|(other)|list [16, 2]"];
    assert_eq!(rows_of(&profiler, Mode::HeapFlameAllocated), heap);
}

#[test]
fn coverage_has_functions_branches_and_code_that_never_ran() {
    isolated(&[], || {
        let (profiler, problems) = (profiler(""), problems());
        let span = |line| Span::new((line, 1), (line, 9));
        drop(profiler.function("gone before", "f", 9));
        let [ran, _never] = ["ran", "never"].map(|name| profiler.function(name, "f", 1));
        let [taken, _unreached] = [2, 3].map(|line| profiler.branch("f", line, 0, 2));
        profiler.enable("coverage").unwrap();
        profiler.declare_statements("f", [span(7)]);
        profiler.statement("f", span(2)).hit();
        (0..3).for_each(|_| drop(ran.enter()));
        [1, 1, 2].into_iter().for_each(|outcome| taken.hit(outcome));
        assert_eq!(problems(), ["outcome 2 is not among the 2 of its branch"]);

        let coverage = pick(profiler.profiles().unwrap(), Mode::Coverage);
        let file = coverage.as_coverage().unwrap().files().next().unwrap();
        let functions = Vec::from_iter(file.functions().iter().map(|it| (it.name(), it.count())));
        assert_eq!(functions, [("never", 0), ("ran", 3)]);
        let branches = Vec::from_iter(file.branches().iter().map(|it| it.count()));
        assert_eq!(branches, [Some(0), Some(2), None, None]);
        assert_eq!(Vec::from_iter(file.spans()), [(span(2), 1), (span(7), 0)]);
    });
}

#[test]
fn counters_follow_their_rules() {
    let profiler = profiler("counters");
    let rules = [("sum", MergeRule::Sum), ("max", MergeRule::Max), ("min", MergeRule::Min)];
    for (name, rule) in rules {
        let counter = profiler.counter(&Metric::new(name, Unit::COUNT).with_rule(rule));
        [5, 9, 2, 3].into_iter().for_each(|amount| counter.add(amount));
    }
    let counters = pick(profiler.profiles().unwrap(), Mode::Counters);
    assert_eq!(rules.map(|(name, _)| counters.total(name).unwrap()), [19, 9, 2]);
}

#[test]
fn a_child_task_runs_under_its_parents_stack() {
    let profiler = profiler("time-flame");
    let parent = profiler.function("parent", "", 0).enter();
    let mut task = profiler.child_task();
    drop(parent);
    pass(100);
    task.run(|| {
        pass(1);
        let _call = profiler.function("child", "", 0).enter();
        pass(5);
    });
    assert_eq!(rows_of(&profiler, Mode::TimeFlame), ["parent [1, 1]", "parent|child [5, 1]"]);
}

#[test]
fn the_default_profiler_is_that_of_the_statics() {
    isolated(&[], || {
        start();
        let (mut task, mut value) = {
            let _zone = zone!("host");
            (Profiler::global().child_task(), Profiler::global().heap_type("list").allocate(10))
        };
        let work = move || {
            task.run(|| {
                let _call = Profiler::global().function("script", "", 0).enter();
                record::note("n");
                pass(5);
            });
        };
        std::thread::spawn(work).join().unwrap();
        let flame = ["host [0, 1]", "host|script [0, 1]", "host|script(n) [5, 0]"];
        assert_eq!(rows(&recorded(Mode::TimeFlame)), flame);
        assert_eq!(rows_of(&Profiler::global(), Mode::TimeFlame), flame);

        value.resize(50);
        value.resize(30);
        assert_eq!(rows(&recorded(Mode::HeapFlameAllocated)), ["host|list [50, 1]"]);
        assert_eq!(rows(&recorded(Mode::HeapFlameRetained)), ["host|list [30, 1]"]);
        drop(value);
        assert_eq!(rows(&recorded(Mode::HeapFlameRetained)), [""; 0]);
    });
}

#[test]
fn what_a_vm_holds_can_move_with_it() {
    fn is_movable<T: Send + Sync + Unpin + std::panic::UnwindSafe>() {}
    use record::*;
    is_movable::<(Profiler, Function, Call, Statement, Branch, Counter, OpcodeCounter)>();
    is_movable::<(HeapType, HeapValue, Task)>();
}
