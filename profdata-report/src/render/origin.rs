//! Whose code a frame is, which decides its colour in the flame graph and on the page.

use serde::Serialize;

use crate::matching::is_library;
use crate::rows::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Own,
    Library,
    Runtime,
    Kernel,
    Idle,
}

/// An entry of the legend.
#[derive(Serialize)]
pub(super) struct Swatch {
    pub name: &'static str,
    pub color: [u8; 3],
}

// Light colours, so that dark text reads on them in either theme.
pub(super) const SWATCHES: [Swatch; 5] = [
    Swatch { name: "own code", color: [126, 211, 186] },
    Swatch { name: "libraries", color: [176, 178, 245] },
    Swatch { name: "runtime", color: [226, 208, 152] },
    Swatch { name: "kernel", color: [240, 168, 200] },
    Swatch { name: "idle", color: [200, 205, 212] },
];
// Orange and blue stay apart in every kind of colour blindness.
pub(super) const GREW: Swatch = Swatch { name: "grew", color: [250, 146, 60] };
pub(super) const SHRANK: Swatch = Swatch { name: "shrank", color: [96, 168, 245] };
pub(super) const NEUTRAL: Swatch = Swatch { name: "no change", color: [222, 226, 231] };

#[rustfmt::skip]
const IDLE_NAMES: &[&str] = &[
    "(idle)", "swapper", "do_idle", "cpu_idle", "default_idle", "intel_idle", "native_safe_halt",
    "pv_native_safe_halt",
];
const KERNEL_MODULES: &[&str] = &["[kernel", "vmlinux", "[guest.kernel"];
#[rustfmt::skip]
const RUNTIME_NAMES: &[&str] = &[
    "(program)", "(garbage collector)", "(root)", "[C]", "built-in ", "method '", "frozen ",
    "runtime.", "runtime/", "internal/", "syscall.", "sync.", "java.", "java/", "javax.", "jdk.",
    "jdk/", "sun.", "sun/", "com.sun.", "std::", "core::", "alloc::", "__libc_", "__GI_", "_dl_",
];
#[rustfmt::skip]
const RUNTIME_MODULES: &[&str] = &[
    "(native)", "[vdso]", "libc.", "libc-", "ld-", "libm.", "libpthread", "libstdc++", "libgcc",
    "libjvm", "libpython", "libsystem_",
];
#[rustfmt::skip]
const RUNTIME_FILES: &[&str] = &[
    "node:", "<frozen ", "[C]", "/rustc/", "/usr/local/go/", "/include/c++/", "/lib/python",
];
const INSTALLED: [&str; 2] = ["site-packages", "dist-packages"];
/// The top folders of Go's standard library.
#[rustfmt::skip]
const GO_PACKAGES: &[&str] = &[
    "bufio", "bytes", "compress", "container", "context", "crypto", "database", "encoding",
    "errors", "fmt", "go", "hash", "html", "io", "iter", "log", "maps", "math", "mime", "net", "os",
    "path", "reflect", "regexp", "slices", "sort", "strconv", "strings", "sync", "testing", "text",
    "time", "unicode",
];

impl Origin {
    /// By the conventions of runtimes and package managers. Anything else is the project's.
    pub(super) fn of(name: &str, place: Place<&str>) -> Origin {
        let begins = |text: &str, starts: &[&str]| starts.iter().any(|it| text.starts_with(it));
        // Folded stacks have the path in the name.
        let in_name = name.rsplit_once(" (").map(|parts| parts.1);
        let (file, module) = (place.file.or(in_name).unwrap_or(""), place.module.unwrap_or(""));
        let module_name = module.rsplit(['/', '\\']).next().unwrap_or("");
        let package = name.split(['.', '/']).next().unwrap_or("");
        let is_go = [".go", ".s"].iter().any(|ending| file.ends_with(ending));
        let is_runtime = begins(name.trim_start_matches(['<', '&']), RUNTIME_NAMES)
            || begins(module_name, RUNTIME_MODULES)
            || RUNTIME_FILES.iter().any(|it| file.contains(it))
                && !INSTALLED.iter().any(|it| file.contains(it))
            || is_go && GO_PACKAGES.contains(&package);
        if IDLE_NAMES.contains(&name) {
            Origin::Idle
        } else if begins(module_name, KERNEL_MODULES)
            || module.ends_with(".ko")
            || name.ends_with("_[k]")
        {
            Origin::Kernel
        } else if is_runtime {
            Origin::Runtime
        } else if is_library(file) || is_library(module) || file.contains("/vendor/") {
            Origin::Library
        } else {
            Origin::Own
        }
    }

    pub(super) fn swatch(self) -> &'static Swatch {
        &SWATCHES[self as usize]
    }
}
