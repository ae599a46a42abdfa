use profdata_convert::{Error, Loader, Shaping, Source};
use profdata_core::MergeError;

use crate::support::*;

const STACKS: &str = "main;eval;sort 5\nmain;gc 2\nmain;parse 1\n";

#[test]
fn one_source_loads_in_one_call() {
    let loaded = Source::bytes("run", gzip(STACKS.as_bytes())).load().unwrap();
    assert_eq!(rows(&loaded.profiles()[0]), ["main|eval|sort 5", "main|gc 2", "main|parse 1"]);
    let missing = Source::file("no-such-file").load();
    assert!(matches!(missing, Err(Error::Read { input, .. }) if input == "no-such-file"));
}

#[test]
fn shaping_in_memory_is_shaping_while_loading() {
    let shaping = Shaping::new().ignore("gc").unwrap().rename("e", "E").unwrap();
    let shaping = shaping.hide("absent").unwrap().map_path("src", "lib").invert(true);
    let lcov = b"SF:src/a.c\nDA:1,3\nend_of_record\nSF:src/gc.c\nDA:1,0\nend_of_record\n";
    for bytes in [STACKS.into(), lcov.to_vec(), testdata("real/go-heap.pb.gz")] {
        let whole = read(&bytes);
        let applied = shaping.apply(std::slice::from_ref(&whole)).unwrap();
        let loaded = load(Loader::new().shaping(shaping.clone()), &bytes).unwrap();
        assert_ne!(applied.profiles()[0], whole);
        assert_eq!(applied.profiles(), loaded.profiles());
        assert_eq!(applied.notes().filters(), loaded.notes().filters());
        assert!(applied.notes().warnings().contains(&"--hide 'absent' matches nothing".into()));
    }
}

#[test]
fn shaping_merges_like_profiles_and_keeps_others_apart() {
    let profiles = [read(STACKS), read(testdata("real/go-heap.pb.gz")), read(STACKS)];
    let shaped = Shaping::new().focus("^sort$").unwrap().apply(&profiles).unwrap();
    let samples = shaped.profiles().iter().map(|profile| profile.total("samples"));
    assert_eq!(Vec::from_iter(samples), [None, Some(10)]);
    assert!(matches!(Shaping::new().apply(&[]), Err(Error::Merge(MergeError::Empty))));
}

#[test]
fn profiles_in_memory_are_selected_and_merged_with_files() {
    let on = |host| read_with(Loader::new().label("host", host), STACKS);
    let file = exported(&on("a"), profdata_convert::Format::Native).0;
    let sources = [
        Source::profiles("first", [on("a")]).weighted(2.try_into().unwrap()),
        Source::profiles("second", [on("b")]),
        Source::bytes("third", file),
    ];
    let packs = Loader::new().where_label("host", "a").load_packs(&sources).unwrap().into_packs();
    assert_eq!(packs[0].merged().total("samples"), Some(24));
    let names = packs[0].runs().iter().map(|run| run.source().to_owned());
    assert_eq!(Vec::from_iter(names), ["first", "third"]);
}
