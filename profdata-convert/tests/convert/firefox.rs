use profdata_convert::{Loader, Place};
use profdata_core::{Frame, Mode, ProfileData};

use crate::support::*;

const GECKO: &str = r#"{"meta":{"version":34,"interval":0.5,"stackwalk":1},
"libs":[{"start":139637976727552,"end":139637976735744,"offset":4096,"path":"/lib/libz.so"}],
"threads":[{"name":"GeckoMain","tid":1,"processName":"Parent",
"samples":{"schema":{"time":0,"stack":1},"data":[[0.1,1],[0.6,1],[1.1,2],[1.6,null]]},
"stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0],[0,1],[0,2]]},
"frameTable":{"schema":{"location":0,"line":2},"data":[[0],[1,false,9],[2,false]]},
"stringTable":["main (in /bin/app)","draw (http://h:80/a.js:7:3)[2]","0x7f0000000010"]}],
"processes":[{"meta":{"interval":2},"processes":[],"threads":[{"tid":22,"stringTable":["wait"],
"samples":{"schema":{"stack":0},"data":[[0]]},"frameTable":{"schema":{"location":0},"data":[[0]]},
"stackTable":{"schema":{"frame":0,"prefix":1},"data":[[0]]}}]}]}
"#;

const STRINGS: &str = r#""stringArray":["main","mix","0x2a","app.c"]"#;
const TABLES: &str = r#""stackTable":{"frame":[0,1,2],"prefix":[null,0,0],"length":3},
"frameTable":{"func":[0,1,2],"line":[4,12,null],"inlineDepth":[0,1,0]},
"funcTable":{"name":[0,1,2],"resource":[0,-1,0],"fileName":[3,3,null],"lineNumber":[2,10,null]},
"resourceTable":{"lib":[0]}"#;
const LIBS: &str = r#""libs":[{"name":"app","path":"/bin/app"}]"#;

fn processed(in_thread: &[&str], at_top: &[&str]) -> String {
    let [in_thread, at_top] = [in_thread, at_top]
        .map(|members| String::from_iter(members.iter().flat_map(|member| [",\n", member])));
    format!(
        r#"{{"meta":{{"preprocessedProfileVersion":1,"interval":1}},"threads":[{{"name":"app",
"samples":{{"stack":[1,2,1],"weight":[2,1,3],"weightType":"samples"}}{in_thread}}}]{at_top}}}"#
    )
}

fn frame<'a>(profile: &'a ProfileData, name: &str) -> Frame<'a> {
    let mut frames = profile.as_tree().unwrap().stacks().flat_map(|stack| stack.frames());
    frames.find(|frame| frame.name() == name).unwrap()
}

fn warnings(text: impl AsRef<[u8]>) -> String {
    load(Loader::new(), text).unwrap().notes().warnings().join("\n")
}

#[test]
fn a_gecko_profile_is_read_with_its_processes() {
    let profile = read(GECKO);
    let expected = [" 500000 1", "main|0x1010 500000 1", "main|draw 1000000 2", "wait 2000000 1"];
    assert_eq!(rows(&profile), expected);
    assert_eq!(frame(&profile, "0x1010").module(), Some("/lib/libz.so"));
    assert_eq!(thread_total(GECKO, "GeckoMain", "samples"), Some(4));
    assert_eq!(thread_total(GECKO, "22", "samples"), Some(1));
    let parent = read_with(Loader::new().where_label("process", "Parent"), GECKO);
    assert_eq!(parent.total("samples"), Some(4));
    assert_robust(Loader::new(), GECKO);
}

#[test]
fn a_location_is_taken_apart() {
    let script = |name, file| Frame::new(name).at(file, 9).starting_at(7);
    for (location, expected) in [
        ("draw (http://h:80/a.js:7:3)[2]", script("draw", "http://h:80/a.js").at_column(3)),
        ("get x (/my (old)/a.js:7)", script("get x", "/my (old)/a.js")),
        ("file:///a.js:7:3", script("(anonymous)", "file:///a.js").at_column(3)),
        ("file:///a.js[4]", Frame::new("file:///a.js")),
        ("f(int) (in a.so) + 12", Frame::new("f(int)").in_module("a.so").at("", 9)),
        ("f (in a.so) (f.c:3)", Frame::new("f").in_module("a.so").at("f.c", 3)),
        ("Load http://h:80", Frame::new("Load http://h:80")),
        ("slot[4]", Frame::new("slot[4]")),
    ] {
        let profile = read(GECKO.replace("draw (http://h:80/a.js:7:3)[2]", location));
        assert_eq!(frame(&profile, expected.name()), expected);
    }
}

#[test]
fn every_version_of_a_processed_profile_gives_the_same() {
    let oldest = processed(&[TABLES, STRINGS, LIBS], &[]);
    let profile = read(&oldest);
    assert_eq!(rows(&profile), ["main|0x2a 1000000 1", "main|mix 5000000 5"]);
    assert_eq!(frame(&profile, "mix"), Frame::new("mix").at("app.c", 12).starting_at(10).inlined());
    assert_eq!(leaves(&profile)[0], ("0x2a", Some("/bin/app"), Some(42)));

    let with_sources = TABLES.replace(r#""fileName":[3,3"#, r#""source":[0,0"#);
    let newest = with_sources
        .replace(r#""prefix":[null,0,0]"#, r#""prefixOffset":[0,1,2]"#)
        .replace(r#""lib":[0]"#, r#""name":[0]"#)
        .replace(r#""func":"#, r#""lib":[0,-1,0],"func":"#);
    let shared =
        |more: &str| format!(r#""shared":{{{STRINGS},"sources":{{"filename":[3]}}{more}}}"#);
    for text in [
        oldest,
        processed(&[TABLES, STRINGS], &[LIBS]),
        processed(&[&with_sources], &[LIBS, &shared("")]),
        processed(&[], &[&shared(&format!(",{newest}")), LIBS]),
    ] {
        assert_eq!(read(&text), profile, "{text}");
        assert_robust(Loader::new(), text);
    }
}

#[test]
fn keys_come_in_any_order() {
    let schema = r#""schema":{"time":0,"stack":1}"#;
    let late = GECKO.replace(&format!("{schema},"), "");
    let late = late.replace("null]]}", &format!("null]],{schema}}}"));
    let (meta, rest) = late[1..].split_once(",\n").unwrap();
    let rest = rest.trim_end().strip_suffix('}').unwrap();
    assert_eq!(read(format!("{{{rest},{meta}}}")), read(GECKO));
}

#[test]
fn the_weight_type_sets_the_metric() {
    let text = processed(&[TABLES, STRINGS, LIBS], &[]).replace("[2,1,3]", "[2.25,-1,3]");
    assert!(warnings(&text).contains("rounded"));
    let timed = read(text.replace(r#":"samples""#, r#":"tracing-ms""#));
    assert_eq!(rows(&timed), ["main|0x2a -1000000", "main|mix 5250000"]);
    let sized = read(text.replace(r#":"samples""#, r#":"bytes""#));
    assert_eq!((sized.mode(), sized.total("space")), (Mode::Stacks, Some(4)));
}

#[test]
fn what_is_skipped_is_reported() {
    let allocations = r#""nativeAllocations":{"stack":[0]}"#;
    assert!(
        warnings(processed(&[TABLES, STRINGS, LIBS, allocations], &[])).contains("allocations")
    );
    let flagged = TABLES.replace(r#""func":"#, r#""flags":[0,0,0],"func":"#);
    assert!(warnings(processed(&[&flagged, STRINGS, LIBS], &[])).contains("only the names"));
}

#[test]
fn faults_have_their_place() {
    for (from, to, line, expected) in [
        ("[1.1,2]", "[1.1,3]", 4, "no stack 3"),
        ("[1.1,2]", "[1.1,1.5]", 4, "not a whole number"),
        (r#""stack":1"#, r#""stock":1"#, 4, "missing column `stack`"),
        ("[[null,0],", "[[1,0],", 5, "no preceding stack 1"),
        ("[0,2]]", "[0,7]]", 5, "no frame 7"),
        ("[2,false]", "[3,false]", 6, "no string 3"),
    ] {
        let (place, reason) = fault(Loader::new(), GECKO.replace(from, to));
        assert!(place == Place::Line(line) && reason.contains(expected), "{place}: {reason}");
    }
    let short = processed(&[TABLES, STRINGS, LIBS], &[]).replace("[2,1,3]", "[2,1]");
    assert!(fault(Loader::new(), short).1.contains("`weight` has 2"));
    for length in 60..GECKO.trim_end().len() {
        fault(Loader::new(), &GECKO[..length]);
    }
}

#[test]
fn large_members_are_skipped_in_parts_and_still_checked() {
    let markers =
        format!(r#""markers":{{"data":[{}[]]}},"tid":1"#, r#"[1,{"a":"b"}],"#.repeat(20_000));
    let text = GECKO.replace(r#""tid":1"#, &markers);
    assert_eq!(read(&text), read(GECKO));
    assert_eq!(fault(Loader::new(), text.replace(",[]]", ",[x]]")).0, Place::Line(3));
}

#[test]
fn real_profiles_are_read() {
    let firefox = read(testdata("real/firefox.json"));
    assert_eq!(firefox.total("samples"), Some(95));
    let main = frame(&firefox, "main");
    assert_eq!((main.file(), main.start_line()), (Some("file:///app/app.js"), Some(4)));

    let samply = testdata("real/samply.json");
    assert_eq!(thread_total(&samply, "work", "samples"), Some(15));
    assert_eq!(leaves(&read(&samply))[0], ("0x1143", Some("/app/work"), Some(0x1143)));
    assert!(warnings(samply).contains("3 of 3 frames have no symbol"));
}
