use profdata_convert::{Loader, Shaping};

use crate::support::*;

fn demangled(name: &str) -> String {
    let loader = Loader::new().shaping(Shaping::new().demangle(true));
    rows(&read_with(loader, format!("{name} 1\n")))[0].strip_suffix(" 1").unwrap().to_owned()
}

#[test]
fn names_lose_what_differs_between_builds_and_processes() {
    for (name, expected) in [
        ("vm`_RNvCs1_2vm3run", "vm`vm::run"),
        ("_Z3addii_[k]", "add(int, int)_[k]"),
        ("libm.so!__Z3addii+0x1f", "libm.so!add(int, int)+0x1f"),
        ("_Z3addii@plt (add.cc)", "add(int, int)@plt (add.cc)"),
        ("_Z3addii.llvm.77", "add(int, int)"),
        ("add(int) [clone .llvm.77]", "add(int)"),
        ("add.llvm.77_[i]", "add"),
        ("ZN2vm3run17h0123456789abcdefE", "vm::run"),
        ("vm::run::h0123456789abcdef.llvm.5", "vm::run"),
        ("vm[123456789abcdef]::run", "vm::run"),
        ("vm::run::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef", "vm::run::{{closure}}"),
        ("a`_$LT$vm..Op$u20$as$u20$vm..Run$GT$::run", "a`<vm::Op as vm::Run>::run"),
        ("A$$Lambda$3/0x0000000800c01a00.get", "A$$Lambda.get"),
        ("A$$Lambda$3/1831932724.get_[j]", "A$$Lambda.get"),
        ("A$$Lambda.0x00007f10.get", "A$$Lambda.get"),
        ("A$$Lambda$3+0x00007f10.4411.get", "A$$Lambda.get"),
        ("LambdaForm$DMH/0x00007f10.invoke", "LambdaForm$DMH.invoke"),
    ] {
        assert_eq!(demangled(name), expected, "{name}");
    }
}

#[test]
fn other_names_stay() {
    for name in ["my_Z3addii", "_Run", "Run", "org.llvm.Jit", "a::hash", "A.lambda$f$0", "é_Z"] {
        assert_eq!(demangled(name), name);
    }
}
