use std::io::Read;
use std::process::Stdio;

use crate::support::Folder;

fn two_runs() -> Folder {
    Folder::with(&[("a.bin", "main;parse 3\nmain;eval 5\n"), ("b.bin", "main;eval 2\n")])
}

#[test]
fn merge_then_render_draws_the_sum() {
    let folder = Folder::with(&[]).copy("samples/a.bin", "a.bin").copy("samples/b.bin", "b.bin");
    assert_eq!(folder.expect(0, "merge a.bin b.bin").1, "wrote merged.bin\n");
    folder.ok("render --flame out.svg --csv out.csv");
    let sum = folder.total("a.bin") + folder.total("b.bin");
    assert_eq!(folder.total(""), sum);
    assert!(folder.read("out.svg").contains(&format!("total_samples=\"{sum}\"")));
    assert!(folder.read("out.csv").starts_with("function,"));
}

#[test]
fn an_earlier_result_is_not_counted_again() {
    let folder = two_runs();
    folder.ok("merge a.bin b.bin");
    for again in ["merge a.bin b.bin merged.bin", "merge .", "merge . -o ./merged.bin"] {
        folder.ok(again);
        assert_eq!(folder.total(""), 10, "{again}");
    }
    let (_, said) = folder.expect(0, "merge merged.bin b.bin -o merged.bin");
    assert!(said.contains("merged.bin is an input too"));
    assert_eq!(folder.total(""), 12);
    folder.error("render a.bin --csv a.bin");
}

#[test]
fn standard_input_and_output_are_files_too() {
    let folder = two_runs();
    let input = std::fs::File::open(folder.path("a.bin")).unwrap();
    let output = folder.command("convert - b.bin --to folded -o -").stdin(input).output().unwrap();
    assert_eq!(output.stdout, b"main;eval 7\nmain;parse 3\n");
    assert!(String::from_utf8(output.stderr).unwrap().contains("lacks the number of runs"));
}

#[cfg(unix)]
#[test]
fn devices_are_written_in_place() {
    let folder = two_runs();
    // Not `/dev/stdout` for a pipe: as root, a faulty build would rename a file over that link.
    assert_eq!(folder.ok("convert b.bin --to folded -o /dev/fd/1"), "main;eval 2\n");
    folder.write("log", "before\n");
    let log = std::fs::File::options().append(true).open(folder.path("log")).unwrap();
    folder.command("convert b.bin --to folded -o /dev/stdout").stdout(log).status().unwrap();
    assert_eq!(folder.read("log"), "before\nmain;eval 2\n");

    assert!(
        std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success()
    );
    // With both ends open here, neither this test nor the command waits for the other.
    let mut pipe =
        std::fs::File::options().read(true).write(true).open(folder.path("pipe")).unwrap();
    folder.ok("convert b.bin --to folded -o pipe");
    assert!(!folder.path("pipe").is_file());
    let mut received = [0; 12];
    std::io::Read::read_exact(&mut pipe, &mut received).unwrap();
    assert_eq!(&received, b"main;eval 2\n");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let many = String::from_iter((0..20_000).map(|leaf| format!("main;function{leaf} 1\n")));
    let folder = Folder::with(&[("many", &many)]);
    for line in [
        "show many --json",
        "show many --top 20000",
        "render many --csv -",
        "convert many --to folded -o -",
    ] {
        let mut child =
            folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn a_file_of_several_modes_shows_all_and_draws_time() {
    let folder = Folder::with(&[]).copy("golden/v1/all-modes.bin", "run.bin");
    assert_eq!(folder.json("show run.bin")["profiles"].as_array().unwrap().len(), 14);
    assert!(folder.expect(0, "render run.bin --flame out.svg").1.contains("drawing time-flame"));
    assert!(folder.error("render run.bin --csv out.csv").contains("hint: choose one"));
    let top = folder.json("show run.bin --mode stacks --top 2");
    assert_eq!(top["profiles"][0]["rows"].as_array().unwrap().len(), 2);
}

#[test]
fn a_graph_of_folded_stacks_is_that_of_their_merge() {
    // Weights from 1 to 4,096 put frames on both sides of the narrowest that is drawn.
    let line = |at: u32| format!("f{};g{};h{at} {}\n", at % 7, at % 1_009, 1 << (at * at % 13));
    let folder = Folder::with(&[("stacks", &String::from_iter((0..20_000).map(line)))]);
    folder.ok("merge stacks -o whole.bin");
    let drawn = folder.ok("render stacks --flame -");
    assert!(drawn == folder.ok("render whole.bin --flame - --group-by function"));
    assert!(drawn.contains(">h5 (4,096") && !drawn.contains(">h1 ("));
}

#[test]
fn each_command_has_examples_in_its_help() {
    let folder = Folder::with(&[]);
    let help = folder.ok("--help");
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.starts_with("  help"));
    let commands = Vec::from_iter(commands.filter_map(|line| line.split_whitespace().next()));
    assert!(commands.len() >= 5);
    for command in commands {
        assert!(
            folder.ok(&format!("{command} --help")).contains(&format!("  profdata {command} "))
        );
    }
}
