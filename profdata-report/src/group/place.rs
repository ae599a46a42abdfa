use serde::Serialize;

/// Where a row of a call tree is, as far as all its frames agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Place<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<&'a str>,
    /// Only when grouped by line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u32>,
    /// The line on which the function begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) module: Option<&'a str>,
}

impl<'a> Place<'a> {
    /// The source file.
    pub fn file(&self) -> Option<&'a str> {
        self.file
    }

    /// The line, if rows are grouped by line.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// The line on which the function begins.
    pub fn start_line(&self) -> Option<u32> {
        self.start_line
    }

    /// The executable, library or subsystem.
    pub fn module(&self) -> Option<&'a str> {
        self.module
    }
}

/// A [`Place`] that outlives its profile.
#[derive(Clone, Debug, Default)]
pub struct OwnedPlace {
    paths: [Option<String>; 2],
    lines: [Option<u32>; 2],
}

impl From<Place<'_>> for OwnedPlace {
    fn from(place: Place) -> OwnedPlace {
        let paths = [place.file, place.module].map(|path| path.map(str::to_owned));
        OwnedPlace { paths, lines: [place.line, place.start_line] }
    }
}

impl OwnedPlace {
    pub fn borrowed(&self) -> Place<'_> {
        let ([file, module], [line, start_line]) =
            (self.paths.each_ref().map(Option::as_deref), self.lines);
        Place { file, line, start_line, module }
    }
}
