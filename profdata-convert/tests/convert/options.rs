use profdata_convert::{Format, Loader, Options, Source, export};
use profdata_core::{CallTreeBuilder, Frame, Mode, ProfileData};

fn options(json: &str) -> Options {
    serde_json::from_str(json).unwrap()
}

fn stored(profiles: &[ProfileData]) -> Source {
    let mut bytes = Vec::new();
    export(profiles, Format::Native, &mut bytes).unwrap();
    Source::bytes("stored", bytes)
}

/// Runs on the hosts a, b and c, with 1, 10 and 100 samples.
fn hosts() -> [Source; 3] {
    [("a", 1), ("b", 10), ("c", 100)].map(|(host, samples)| {
        let text = Source::bytes(host, format!("main;f {samples}\n").into_bytes());
        stored(Loader::new().label("host", host).load(&[text]).unwrap().profiles())
    })
}

#[test]
fn options_come_back_from_their_serialized_form() {
    let given = options(
        r#"{"format": "PPROF", "mode": "stacks", "metric": "time,cpu", "threads": 2, "hide": "x",
            "where": ["a!=b", {"c=d": ["e", "f"]}], "rename": {"z": "y", "y": "x"}, "invert": true}"#,
    );
    assert_eq!(options(&serde_json::to_string(&given).unwrap()), given);
    let unknown = serde_json::from_str::<Options>(r#"{"hid": "x"}"#).unwrap_err();
    assert!(unknown.to_string().contains("`hide`"), "{unknown}");
}

#[test]
fn added_conditions_replace_those_of_their_key() {
    let total = |own: &str, added: &str| {
        let copy = options(&format!(r#"{{"where": "{own}"}}"#)).with_conditions([added]).unwrap();
        copy.loader().unwrap().load(&hosts()).unwrap().profiles()[0].total("samples")
    };
    assert_eq!(total("host=a", "host=b"), Some(10));
    assert_eq!(total("host!=a", "host!=b"), Some(100));
    assert!(Options::default().with_conditions(["host"]).is_err());
}

#[test]
fn a_merge_in_parts_gives_the_same_profiles() {
    let given =
        options(r#"{"where": "host!=b", "split": "host", "rename": "f=ff", "invert": true}"#);
    let (for_part, for_whole) = given.loaders_in_parts().unwrap();
    let hosts = hosts();
    let parts = [&hosts[..1], &hosts[1..]].map(|part| {
        let loaded = for_part.load(part).unwrap();
        assert!(loaded.notes().warnings().is_empty());
        stored(loaded.profiles())
    });
    let at_once = given.loader().unwrap().load(&hosts).unwrap();
    assert_eq!(for_whole.load(&parts).unwrap().profiles(), at_once.profiles());
}

#[test]
fn ignoring_also_goes_by_the_file() {
    let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
    let frame = tree.frame(Frame::new("f").at("vendor/f.go", 1));
    tree.add_sample(&[frame], &[], [1]).unwrap();
    tree.add(["g"], [10]).unwrap();
    let loader = options(r#"{"ignore": "^vendor/"}"#).loader().unwrap();
    let loaded = loader.load(&[stored(&[tree.build().unwrap()])]).unwrap();
    assert_eq!(loaded.profiles()[0].total("time"), Some(10));
}
