use profdata_convert::{Format, Loader, Place, Source};
use profdata_core::{CallTreeBuilder, Frame, Mode};

use crate::support::*;

#[test]
fn stacks_add_up_whatever_prefix_they_share_with_the_line_before() {
    let text = "# note\nf;g;h 1\nf;g2;h 2\nf;g 4\nf;g;h 8\nf2 16\nf;step 2;x\t32\n 64\n";
    let expected = [" 64", "f|g 4", "f|g|h 9", "f|g2|h 2", "f|step 2|x 32", "f2 16"];
    assert_eq!(rows(&read(text)), expected);
    assert_robust(Loader::new(), text);
    assert_eq!(rows(&read(text.replace('\n', "\r"))), expected);
}

#[test]
fn fractions_are_exact() {
    assert_eq!(rows(&read("a 1\na 0.25\nb -1.5e-3\nc 2E2\n")), ["a 1.25", "b -0.0015", "c 200"]);
    let loaded = load(Loader::new(), "a 0.1234567895\n").unwrap();
    assert_eq!(rows(&loaded.profiles()[0]), ["a 0.12345679"]);
    assert_eq!(loaded.notes().warnings(), ["input: counts are rounded to 9 decimal places"]);
}

#[test]
fn two_counts_are_before_and_after_only_if_every_line_has_them() {
    let text = "a;b 1 2\na 3 0\n";
    assert_eq!(rows(&read(text)), ["a 3 0", "a|b 1 2"]);
    assert_eq!(read(text).total("after"), Some(2));
    assert_eq!(exported_text(&read(text), Format::Folded), "a 3 0\na;b 1 2\n");

    assert_eq!(rows(&read(text.repeat(3))), ["a 9 0", "a|b 3 6"]);
    assert_eq!(read("a;b 1 2\na 3\n").total("samples"), Some(5));
    assert_eq!(read("a;7 2\n").total("samples"), Some(2));
    assert_eq!(read_with(Loader::new().metric(["samples"]), text).total("samples"), Some(2));
}

#[test]
fn a_line_without_a_count_is_named() {
    let (place, reason) = fault(Loader::new(), "a 1\r\n\r\nb 2\r\nc 1,5\r\n");
    assert_eq!(place, Place::Line(4));
    assert!(reason.ends_with("not \"1,5\""), "{reason}");
    assert_eq!(fault(Loader::new(), "a 1e99\n").0, Place::Line(1));
}

#[test]
fn lines_longer_than_any_buffer_are_whole() {
    let deep = vec!["frame"; 100_000].join(";");
    let profile = read(format!("{deep} 1\n{deep};leaf 2\n"));
    let depths = profile.as_tree().unwrap().stacks().map(|stack| stack.frames().len());
    assert_eq!(Vec::from_iter(depths), [100_000, 100_001]);
}

#[test]
fn no_name_forges_a_frame_or_a_line() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    builder.add(["# main", "[u8; 8]", "x 1\nforged"], [2]).unwrap();
    for line in [1, 2] {
        let frame = builder.frame(Frame::new("f").at("f.c", line));
        builder.add_sample(&[frame], &[], [5]).unwrap();
    }
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Folded);
    assert_eq!(String::from_utf8(bytes).unwrap(), "_# main;[u8: 8];x 1\\nforged 2\nf 10\n");
    assert!(losses[0] == "files and lines" && losses[1].starts_with("the spelling of names"));
}

#[test]
fn one_large_input_reads_the_same_on_any_number_of_threads() {
    let name = "n".repeat(2_000);
    let line = |at: usize| {
        format!("{name};f{} 1.{}{}", at % 97, at % 3, ["\n", "\r\n", "\r", "\n\n"][at % 4])
    };
    let text = String::from_iter((0..4_000).map(line));
    let bad = format!("{text}first fault\n{}second\n", &text[..text.len() / 8 * 2]);
    let [alone, shared] = [1, 3].map(|threads| Loader::new().threads(threads.try_into().unwrap()));
    assert_eq!(read_with(shared.clone(), &text), read_with(alone, &text));
    assert_eq!(fault(shared, bad).0, Place::Line(5_001));
}

/// Paths repeat and have names that tie for long stretches.
#[test]
fn unsorted_stacks_add_up_as_their_text_does() {
    let name =
        |number: u64| format!("{}{}", "a_longer_name_".repeat(number as usize % 5), number % 7);
    let (mut state, mut text) = (1u64, String::new());
    let mut expected = std::collections::BTreeMap::<Vec<String>, u64>::new();
    for count in 0..60_000 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let choices = (0..4 + (state >> 62)).map(|level| (state >> (20 + 5 * level)) % (3 + level));
        let stack = Vec::from_iter(
            choices.zip(1..).flat_map(|(choice, level)| [name(choice * level), name(choice + 4)]),
        );
        text += &format!("{} {count}\n", stack.join(";"));
        *expected.entry(stack).or_default() += count;
    }
    let expected = expected.iter().map(|(stack, count)| format!("{} {count}", stack.join("|")));
    assert!(rows(&read(text)).into_iter().eq(expected));
}

/// A stack is known by its fingerprint once it has come twice, and the others are read around it.
#[test]
fn runs_that_repeat_some_stacks_add_up_as_their_text_does() {
    let trunk = "a_function_with_a_long_name;".repeat(9);
    let stack = |number: u64| {
        let [depth, leaf] = [number % 5, number % 67].map(|it| it as usize);
        format!(
            "{trunk}{}{}",
            format!("caller_{};", number % 3).repeat(depth),
            "x".repeat(1 + leaf)
        )
    };
    let (mut state, mut expected) = (1u64, std::collections::BTreeMap::<Vec<_>, u64>::new());
    let runs = Vec::from_iter((0..12).map(|run| {
        let mut lines = Vec::from_iter((1..400).map(|count| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            // Without its trunk, a stack has nothing in common with its neighbours.
            let stack = stack((state >> 40) % (100 * run + 50));
            let stack = if run % 3 == 2 && count % 2 == 0 { &stack[trunk.len()..] } else { &stack };
            *expected.entry(stack.split(';').map(str::to_owned).collect()).or_default() += count;
            format!("{stack} {count}\n")
        }));
        if run % 3 == 0 {
            lines.sort();
        }
        Source::bytes(run.to_string(), lines.concat().into_bytes())
    }));
    let merged = Loader::new().threads(1.try_into().unwrap()).load(&runs).unwrap();
    let expected = expected.iter().map(|(stack, count)| format!("{} {count}", stack.join("|")));
    assert_eq!(rows(&merged.profiles()[0]), Vec::from_iter(expected));
}

#[test]
fn a_semicolon_at_the_end_is_no_frame() {
    assert_eq!(rows(&read("main;load; 7\nmain;load 1\nmain; 2\n")), ["main 2", "main|load 8"]);
}

/// A line is compared with its neighbour if they are sorted, and with cached prefixes if not.
#[test]
fn lines_may_differ_in_any_one_byte() {
    let stack = "alpha;be;a_much_longer_name_than_the_others;c;".repeat(7) + "leaf";
    let lines = (0..stack.len()).flat_map(|at| {
        let changed = format!("{}X{}", &stack[..at], &stack[at + 1..]);
        [changed, stack[..=at].trim_end_matches(';').to_owned(), stack.clone()]
    });
    let lines = Vec::from_iter(lines);
    let apart = lines.iter().flat_map(|line| [line.as_str(), "other"]);
    for lines in [Vec::from_iter(lines.iter().map(String::as_str)), Vec::from_iter(apart).repeat(3)]
    {
        let mut expected = std::collections::BTreeMap::<Vec<&str>, u64>::new();
        lines.iter().for_each(|line| *expected.entry(line.split(';').collect()).or_default() += 1);
        let expected = expected.iter().map(|(stack, count)| format!("{} {count}", stack.join("|")));
        let expected = Vec::from_iter(expected);
        for (start, end) in [("", " 1\n"), ("", " 1\r\n\r\n"), ("  ", " 1 \r")] {
            let text = String::from_iter(lines.iter().map(|line| format!("{start}{line}{end}")));
            assert_eq!(rows(&read(text)), expected);
        }
    }
}

#[test]
fn a_frame_may_spell_its_place() {
    for (text, expected) in [
        ("fib (my app/a.py:5)", ("fib", Some("my app/a.py"), Some(5))),
        ("fib (a.py)", ("fib", Some("a.py"), None)),
        ("_load (<frozen importlib>:9)", ("_load", Some("<frozen importlib>"), Some(9))),
        ("block in each - C:/app/a.rb:12", ("block in each", Some("C:/app/a.rb"), Some(12))),
        ("a.py:Job.run:7", ("Job.run", Some("a.py"), Some(7))),
        ("tid:15116", ("tid:15116", None, None)),
        ("f (a.js:3:9)", ("f (a.js:3:9)", None, None)),
        ("listen (port:80)", ("listen (port:80)", None, None)),
    ] {
        let line = format!("{text} 2\n");
        let profile = read(&line);
        let frame = profile.as_tree().unwrap().stacks().next().unwrap().frames()[0];
        assert_eq!((frame.name(), frame.file(), frame.line()), expected);
        assert_eq!(exported(&profile, Format::Folded), (line.into_bytes(), vec![]));
    }
}
