//! Files that other tools wrote. The expected figures are those that the tools printed.

use profdata_core::ProfileData;

use crate::lcov::totals;
use crate::support::{read, testdata};

fn real(name: &str) -> ProfileData {
    read(testdata(&format!("real/{name}")))
}

#[test]
fn stacks_have_the_producers_totals() {
    let perf = real("perf.txt");
    assert_eq!((perf.total("samples"), perf.total("cpu-clock")), (Some(7), Some(35_175_875)));
    assert_eq!(real("py-spy.folded").total("samples"), Some(40));
    // 55 samples at 100 Hz.
    assert_eq!(real("py-spy.speedscope.json").total("time"), Some(550_000_000));
}

#[test]
fn coverage_has_the_producers_totals() {
    for name in ["gcc.info", "gcovr.xml"] {
        assert_eq!(totals(&real(name))[..3], [(7, 5), (3, 2), (4, 3)], "{name}");
    }
    let [lines, _, branches, _] = totals(&real("coverage-py.xml"));
    assert_eq!([lines, branches], [(6, 4), (2, 1)]);
    assert_eq!(totals(&real("go-cover.out"))[3], (4, 3));
}
