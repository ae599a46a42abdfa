use profdata_convert::{Error, Format, Loader, Place, Shaping, export};
use profdata_core::{Metric, Mode, TableBuilder, Unit};

use crate::support::*;

const STATEMENTS: &str = r#"File,Span,Duration(s),Count
"TOTAL","",1.750,12
"a ""b"", c.star","2:5-4:1",1.500,10
"lib.star","9:5-35",0.250,2
"#;

const HEAP: &str = r#"Function,Time(s),TimeRec(s),Calls,Callers,TopCaller,TopCallerCount,Allocs,AllocBytes,string,list
"TOTALS",0.030,0.030,4,0,"",0,9,400,7,2
"a.star.f",0.020,0.020,0,0,"",0,7,300,7,0
"module",0.010,0.030,4,0,"",0,2,100,0,2
"#;

fn as_mode(mode: Mode) -> Loader {
    Loader::new().format(Format::Starlark).mode(mode)
}

#[test]
fn all_ten_modes_are_read_and_written_back() {
    let opcodes = "Opcode,Count,Count / Total\n\"TOTAL\",4,\"1.000\"\n\"Mov\",3,\"0.750\"\n\"Br\",1,\"0.250\"\n";
    let pairs = "Opcode[0],Opcode[1],Count,Count / Total\n\"Mov\",\"Br\",3,\"1.000\"\n";
    let typecheck = "Function,Time (s)\n\"TOTAL\",0.003\n\"TOTAL\",0.002\n\"f\",0.001\n";
    let heap_flame = "module;a.star.f;list 64\ntype 8\n";
    for (mode, text, metric, total) in [
        (Mode::Bytecode, opcodes, "count", 4),
        (Mode::BytecodePairs, pairs, "count", 3),
        (Mode::Statement, STATEMENTS, "time", 1750),
        (Mode::Typecheck, typecheck, "time", 3),
        (Mode::HeapSummaryAllocated, HEAP, "space", 400),
        (Mode::HeapSummaryRetained, HEAP, "objects", 9),
        (Mode::TimeFlame, "root 5\nroot;\"module\";f 2 7\n", "time", 12),
        (Mode::HeapFlameAllocated, heap_flame, "space", 72),
        (Mode::HeapFlameRetained, heap_flame, "space", 72),
        (Mode::Coverage, "c:x.star:1:1-5:1\nc:x.star:2:5-16\nc:x.star:7:3\n", "count", 3),
    ] {
        let profile = read_with(as_mode(mode), text);
        assert_eq!((profile.mode(), profile.total(metric)), (mode, Some(total)));
        assert_eq!(exported_text(&profile, Format::Starlark), text);
        assert_robust(as_mode(mode), text);
    }
}

#[test]
fn a_heap_summary_has_bytes_by_function_and_objects_by_type() {
    let rows = rows(&read_with(Loader::new().mode(Mode::HeapSummaryRetained), HEAP));
    assert_eq!(rows[..2], ["a.star.f 300 0 20 20 0", "a.star.f|string 0 7 0 0 0"]);
}

#[test]
fn the_type_function_is_not_the_column_of_functions() {
    let text = "function,Function,Time(s),TimeRec(s),Calls,Allocs,AllocBytes\n2,f,0,0,0,2,64\n";
    let profile = read_with(as_mode(Mode::HeapSummaryRetained), text);
    assert_eq!(rows(&profile), ["f 64 0 0 0 0", "f|function 0 2 0 0 0"]);
}

#[test]
fn a_heap_summary_may_lack_its_bytes_but_not_its_functions() {
    let text = "Function,Time(s),TimeRec(s),Calls,Allocs,function\nf,0,0,0,2,2\n";
    let loader = as_mode(Mode::HeapSummaryRetained);
    let profile = read_with(loader.clone(), text);
    assert_eq!((profile.total("objects"), profile.total("space")), (Some(2), None));
    assert_eq!(read_with(loader.clone(), text.to_lowercase()), profile);
    let nameless = text.replace("Function,", "").replace("f,", "");
    assert_eq!(fault(loader, nameless).0, Place::Line(1));
}

#[test]
fn a_row_of_sums_added_below_is_not_counted() {
    let pairs = "Opcode[0],Opcode[1],Count\nMov,Br,3\nBr,Mov,2\n";
    for (text, name, sums) in
        [(STATEMENTS, "Total", ",,1.75,12"), (STATEMENTS, "", ",,,24"), (pairs, "SUM:", ",,5")]
    {
        let edited = load(Loader::new(), format!("{text}{name}{sums}\n")).unwrap();
        assert_eq!(edited.profiles(), [read(text)]);
        let warning =
            format!("input: the row {name:?} is not counted, since it sums the rows above");
        assert_eq!(edited.notes().warnings(), [warning]);
    }
    let function_named_sum = read("Function,Time (s)\nTOTAL,0.002\nf,0.001\nsum,0.001\n");
    assert_eq!(rows(&function_named_sum), ["f 1", "sum 1"]);
}

#[test]
fn text_that_does_not_say_its_mode_needs_one() {
    for text in [HEAP, "root;f 3\n", ""] {
        let error = load(Loader::new().format(Format::Starlark), text).unwrap_err();
        assert!(matches!(error, Error::ModeNeeded { .. }), "{error}");
    }
}

#[test]
fn a_sheet_that_a_spreadsheet_saved_reads_the_same() {
    let saved = "Monday's run;;;\n;;;\nCOUNT;file;span;duration (s)\n2;lib.star;9:5-35;0,25\n;;;\n\
                 12;TOTAL;;1,75\n10;\"a \"\"b\"\", c.star\";2:5-4:1;1,5\n";
    assert_eq!(read(saved), read(STATEMENTS));
    assert_eq!(read(STATEMENTS.repeat(2)).total("count"), Some(24));
}

#[test]
fn a_doubtful_cell_or_a_missing_row_is_reported() {
    let (place, reason) = fault(Loader::new(), "title\nOpcode;Count\n\nMov;1.000\n");
    assert_eq!(place, Place::Line(4));
    assert_eq!(reason, "\"1.000\" under \"Count\" is not a whole number in plain digits");
    assert_eq!(fault(Loader::new(), STATEMENTS.replace(",0.250,2", ",0.2")).0, Place::Line(4));

    let cut = cut_short(Loader::new(), &STATEMENTS[..STATEMENTS.find("\"lib").unwrap()]);
    assert_eq!(cut.0, "its rows add up to 10, but its total row says 12");

    let edited =
        load(Loader::new(), "Function,Time (s),Note\nTOTAL,0.040,\nf,0.040,slow\nTotal,0.070,\n")
            .unwrap();
    let expected = [
        "input: its rows add up to 110, but its total row says 40",
        "input: the column \"Note\" is not read",
    ];
    assert_eq!(edited.notes().warnings(), expected);
}

#[test]
fn a_name_is_no_formula_and_survives() {
    let profile = read("Function,Time (s)\nTOTAL,2\n=1+1,1\n''-x,1\n");
    let text = exported_text(&profile, Format::Starlark);
    assert!(text.contains("\"'=1+1\",1.000") && text.contains("\"''-x\",1.000"), "{text}");
    assert_eq!(read(text), profile);
}

#[test]
fn a_stack_or_a_path_is_no_header() {
    assert_eq!(rows(&read("opcode;count;f 12\n")), ["opcode|count|f 12"]);
    let spans = "Opcode,Count,a.star:1:1\n";
    assert_eq!(exported_text(&read(spans), Format::Starlark), spans);
}

#[test]
fn no_type_breaks_the_header() {
    let mode = Mode::HeapSummaryRetained;
    let metrics = [Metric::new("objects", Unit::COUNT)];
    let mut builder = TableBuilder::with_metrics(mode, metrics).unwrap();
    for name in ["=a\nb", "c,\"d", "e 1"] {
        builder.add(["f", name], [2]).unwrap();
    }
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Starlark);
    assert_eq!(losses, ["the spelling of types with control characters"]);
    let expected = ["f|=a\\nb 0 2 0 0 0", "f|c,\"d 0 2 0 0 0", "f|e 1 0 2 0 0 0"];
    assert_eq!(rows(&read_with(as_mode(mode), bytes))[1..], expected);
}

#[test]
fn values_are_written_only_under_their_own_unit() {
    let metrics = [Metric::new("space", Unit::new("words")), Metric::new("objects", Unit::COUNT)];
    let mut builder = TableBuilder::with_metrics(Mode::HeapSummaryAllocated, metrics).unwrap();
    builder.add(["f"], [30, 10]).unwrap();
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Starlark);
    assert!(bytes.ends_with(b",10,0\n"));
    assert_eq!(losses, ["the metric space"]);

    let cycles = [Metric::new("time", Unit::new("cycles"))];
    let profile = TableBuilder::with_metrics(Mode::Typecheck, cycles).unwrap().build().unwrap();
    assert!(export(&[profile], Format::Starlark, Vec::new()).is_err());

    let finer = read_with(as_mode(Mode::HeapSummaryRetained), HEAP.replace("0.010,", "0.0105,"));
    assert!(exported_text(&finer, Format::Starlark).contains("\"TOTALS\",0.0305,0.0305,"));
}

#[test]
fn a_table_that_is_too_wide_is_refused() {
    let mode = Mode::HeapSummaryRetained;
    let wide = HEAP.replace("list", &"t".repeat(70_000));
    let (place, reason) = fault(as_mode(mode), wide);
    assert_eq!((place, &*reason), (Place::Line(1), "the header is past the limit of 65536 bytes"));

    let metrics = [Metric::new("objects", Unit::COUNT)];
    let mut builder = TableBuilder::with_metrics(mode, metrics).unwrap();
    (0..6000).for_each(|at| builder.add([at.to_string(), at.to_string()], [1]).unwrap());
    let error = export(&[builder.build().unwrap()], Format::Starlark, Vec::new()).unwrap_err();
    assert!(error.to_string().contains("past the limit"), "{error}");
}

#[test]
fn a_symbol_that_would_grow_too_much_stays_mangled() {
    // Each `S_` repeats the type of the first parameter.
    let symbol = |repeats| format!("_Z1f200{}{}", "a".repeat(200), "S_".repeat(repeats));
    let text = format!("Function,Time (s)\n{},1\n{},1\n", symbol(70), symbol(1));
    let profile = read_with(Loader::new().shaping(Shaping::new().demangle(true)), text);
    let demangled = format!("f({0}, {0}) 1000", "a".repeat(200));
    assert_eq!(rows(&profile), [symbol(70) + " 1000", demangled]);
}

#[test]
fn a_file_name_may_hold_quotes_but_cut_json_is_no_coverage() {
    assert_eq!(read("a \"b\".star:1:1-5\n").mode(), Mode::Coverage);
    assert!(load(Loader::new(), r#"{"frames":[{"name":"f a.js:1:2"#).is_err());
}
