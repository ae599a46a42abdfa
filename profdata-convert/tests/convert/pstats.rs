use profdata_convert::{Format, Loader, Place, Source};
use profdata_core::{CallTreeBuilder, Mode, Pack, PackBuilder, ProfileData};

use crate::callgrind::{inclusive, stated};
use crate::damage::assert_survives_damage;
use crate::support::*;

fn real(name: &str) -> Vec<u8> {
    testdata(&format!("real/{name}.prof"))
}

/// Each file's `total_tt`, `total_calls`, and `cumtime` of `small`, as `pstats.Stats` has them.
#[test]
fn each_python_gives_its_own_figures() {
    for (name, time, calls, small) in [
        ("cprofile-3.6", 2_960_000, 188, 424_000),
        ("cprofile-3.13", 36_042_321, 188, 565_400),
        ("profile-3.12", 4_123_380, 189, 469_021),
    ] {
        let profile = read(real(name));
        assert_eq!(profile.mode(), Mode::TimeFlame);
        assert_eq!((profile.total("time"), profile.total("count")), (Some(time), Some(calls)));
        assert_eq!(stated(&profile, "small"), small.into(), "{name}");
        assert!((inclusive(&profile, "small") - small).abs() < 1000, "{name}");
        assert_survives_damage(&Loader::new(), &real(name));
    }
    assert_eq!(read(real("cprofile-2.7")).total("count"), Some(190));
}

fn metrics(profile: &ProfileData) -> Vec<(&str, i128)> {
    profile.metrics().iter().map(|it| (it.name(), profile.total(it.name()).unwrap())).collect()
}

#[test]
fn a_cycle_is_stated_and_drawn_as_pstats_has_it() {
    let profile = read(real("cycle"));
    for (name, cumtime) in
        [("expression", 23_902_760), ("term", 23_901_959), ("factor", 23_900_927)]
    {
        assert_eq!(stated(&profile, name), cumtime.into());
        assert!((inclusive(&profile, name) - cumtime).abs() < 100_000, "{name}");
    }
    assert_survives_damage(&Loader::new(), &real("cycle"));
}

#[test]
fn yappi_has_the_time_of_the_built_ins_that_it_leaves_out() {
    let profile = read(real("yappi"));
    let [("time", time), ("count", 318)] = metrics(&profile)[..] else { panic!("{profile:?}") };
    assert!((time - 43_632_000).abs() < 10, "{time}");
    assert_eq!(stated(&profile, "wait"), 20_114_000);
}

#[test]
fn samplers_have_no_calls() {
    let profile = read(real("pyinstrument"));
    assert_eq!(metrics(&profile), [("time", 63_121_210)]);
    assert_eq!(stated(&profile, "term"), 42_982_788);
    let profile = read(real("sampled-3.15"));
    assert_eq!(metrics(&profile), [("time", 172_000_000), ("samples", 172)]);
    let leaf = profile.as_tree().unwrap().stacks().last().unwrap().frames().pop().unwrap();
    assert_eq!((leaf.name(), leaf.line(), leaf.start_line()), ("wait", Some(6), None));
}

#[test]
fn a_built_in_is_named_without_its_address() {
    let name = b"<built-in method __new__ of type object at 0x7f3a>";
    let key = [&b"{)\x03z\x01~i\0\0\0\0z"[..], &[name.len() as u8], name].concat();
    let figures = b")\x05i\x02\0\0\0i\x02\0\0\0i\x01\0\0\0i\x01\0\0\0{00";
    let profile = read([&key[..], figures].concat());
    assert_eq!(rows(&profile), ["<built-in method __new__ of type object> 1000000000 2"]);
}

#[test]
fn places_and_the_calls_of_each_edge_are_kept() {
    let profile = read(real("cprofile-3.13"));
    let mut found = Vec::new();
    for stack in profile.as_tree().unwrap().stacks() {
        match stack.frames()[..] {
            [.., caller, leaf] if leaf.name() == "total" => {
                assert_eq!((leaf.file(), leaf.line()), (Some("sums.py"), Some(5)));
                found.push((caller.name(), stack.values().nth(1).unwrap()));
            }
            [.., leaf] if leaf.name().starts_with("<built-in") => assert_eq!(leaf.file(), None),
            _ => {}
        }
    }
    assert_eq!(found, [("large", 2), ("small", 1)]);
}

#[test]
fn bad_files_are_refused_with_the_place() {
    let whole = real("cprofile-3.13");
    assert_eq!(fault(Loader::new(), &whole[..whole.len() - 1]).1, "the input is cut short");
    let twice = fault(Loader::new(), whole.repeat(2));
    assert_eq!(twice, (Place::Byte(whole.len() as u64), "bytes follow the statistics".into()));
    assert_eq!(fault(Loader::new(), b"{)\x03z\x01ar\x09\0\0\0").1, "a reference leads nowhere");
}

#[test]
fn the_estimate_survives_merging_and_storing() {
    let estimated = read(real("cprofile-3.6"));
    let metrics = estimated.metrics().to_vec();
    let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
    tree.add(["main"], [5, 1]).unwrap();
    let exact = tree.build().unwrap();
    let stored = |it: &ProfileData| Source::bytes("stored", exported(it, Format::Native).0);
    for pair in [[&exact, &estimated], [&estimated, &exact]] {
        let merged = Loader::new().load(&pair.map(stored)).unwrap();
        assert!(merged.profiles()[0].metadata().has_estimated_paths());
    }
    assert!(!read(exported(&exact, Format::Native).0).metadata().has_estimated_paths());
    assert!(exported(&estimated, Format::Pprof).1.iter().any(|lost| lost.contains("estimated")));

    let mut builder = PackBuilder::new();
    builder.add("exact", &[exact]).unwrap();
    builder.add("estimated", &[estimated]).unwrap();
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/golden/v1-estimates/pack.bin");
    for packs in [builder.build().unwrap(), Pack::read_all(golden).unwrap()] {
        let runs = packs[0].runs().iter().map(|run| run.metadata().has_estimated_paths());
        assert_eq!(Vec::from_iter(runs), [false, true]);
        assert!(packs[0].merged().metadata().has_estimated_paths());
    }
}
