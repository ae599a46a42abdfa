//! Classifies lines by their brackets and first words. Where that cannot tell, a line is code.

use super::Language;
use super::strip::{Stripped, strip};

/// Statements that begin so never count as missed.
const DECLARATIONS: [&str; 20] = [
    "import ",
    "from ",
    "use ",
    "pub use ",
    "using ",
    "package ",
    "#",
    "@",
    "export {",
    "export *",
    "export type ",
    "export interface ",
    "export declare ",
    "interface ",
    "type ",
    "declare ",
    "namespace ",
    "__all__",
    "<?php",
    "?>",
];
const TYPES: &str = "struct enum union class interface trait impl namespace mod extern object type";
const FUNCTIONS: &str = "fn func fun def function";
const BARE_WORDS: [&str; 9] =
    ["", "else", "try", "finally", "do", "end", "default", "unsafe", "loop"];
const CONTROL: &str = "if for while switch return";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Blank, or only a comment.
    Comment,
    /// Only brackets, a word such as `else`, or a docstring.
    Bare,
    /// Part of an import, a type or a prototype.
    Declaration,
    Code,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub number: u32,
    pub kind: Kind,
    /// The number of the line on which its statement begins.
    pub statement: u32,
    /// Whether it is in a test that shares a file with the source, as Rust's do.
    pub is_test: bool,
    /// Whether a statement that holds no others begins on it. Every producer lists such a line.
    pub is_simple: bool,
}

/// The lines of a file, or of some excerpts of it.
#[derive(Default)]
pub(crate) struct Outline(Vec<Line>);

impl Outline {
    /// Adds the whole file, or an excerpt that follows those before it.
    pub(crate) fn add(&mut self, language: &Language, first: u32, lines: &[&str], is_whole: bool) {
        let mut scanner = Scanner { is_whole, ..Scanner::default() };
        let stripped = strip(language, lines, is_whole || first == 1);
        let scanned = Vec::from_iter(stripped.iter().map(|line| scanner.scan(language, line)));
        let each = (first..=u32::MAX).zip(scanned).map(|(number, (kind, at, is_test))| {
            let Some(statement) = scanner.statements.get(at).filter(|_| kind != Kind::Comment)
            else {
                return Line { number, kind, statement: number, is_test, is_simple: false };
            };
            let kind = if kind == Kind::Code { statement.kind } else { kind };
            let start = first + statement.offset;
            let is_simple = kind == Kind::Code && start == number && !statement.has_body;
            Line { number, kind, statement: start, is_test, is_simple }
        });
        self.0.extend(each);
    }

    pub(crate) fn lines(&self) -> &[Line] {
        &self.0
    }

    pub(crate) fn line(&self, number: u32) -> Option<Line> {
        self.0.binary_search_by_key(&number, |line| line.number).ok().map(|at| self.0[at])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Expression,
    Type,
    Body,
}

#[derive(Clone, Copy)]
struct Bracket {
    scope: Scope,
    statement: usize,
    is_test: bool,
}

#[derive(Clone, Copy)]
struct Statement {
    /// Its first line, counted from the first that was scanned.
    offset: u32,
    kind: Kind,
    /// Whether its first word makes it a declaration, whatever it holds.
    is_declared: bool,
    is_indented: bool,
    names_type: bool,
    names_function: bool,
    has_parentheses: bool,
    has_body: bool,
}

#[derive(Default)]
struct Scanner {
    is_whole: bool,
    lines: u32,
    statements: Vec<Statement>,
    current: usize,
    open: Vec<Bracket>,
    /// The last character of the code so far, or `=` after `return`.
    last: char,
    is_unfinished: bool,
    /// A test's attribute was seen, and its item has not begun.
    expects_test: bool,
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

impl Scanner {
    fn scope(&self) -> Option<Scope> {
        self.open.last().map(|bracket| bracket.scope)
    }

    /// A line's kind, the index of its statement, and whether it is a test's.
    fn scan(&mut self, language: &Language, line: &Stripped) -> (Kind, usize, bool) {
        let code = line.code.trim();
        self.lines += 1;
        self.expects_test |= code.starts_with("#[cfg(test)]")
            || code.starts_with("#[cfg(all(test")
            || code.starts_with("#[") && (code == "#[test]" || code.ends_with("::test]"));
        let is_test = self.expects_test || self.open.last().is_some_and(|it| it.is_test);
        if code.is_empty() {
            return (Kind::Comment, 0, is_test);
        }
        // A bracket that was misread must not swallow the rest of the file.
        while line.code.starts_with(char::is_alphabetic) && self.scope() == Some(Scope::Expression)
        {
            self.open.pop();
        }
        let leads = |marks: [&str; 7]| marks.iter().any(|mark| code.starts_with(mark));
        let continues = line.begins_in_string
            || self.is_unfinished
            || language.has_blocks && leads([".", "&&", "||", "?", ": ", "+ ", "{"]);
        match self.open.last() {
            Some(open) if open.scope == Scope::Expression => self.current = open.statement,
            _ if continues && !self.statements.is_empty() => {}
            _ => self.begin(language, &line.code),
        }
        let statement = self.current;
        self.follow_brackets(language, code);

        let ends = |marks: [&str; 6]| marks.iter().any(|mark| code.ends_with(mark));
        self.is_unfinished =
            code.ends_with('\\') || language.has_blocks && ends(["=", " +", "&&", "||", ".", "=>"]);
        self.expects_test &= !code.ends_with(';');
        let word = code.trim_matches(|it: char| it.is_whitespace() || "{}()[];,:".contains(it));
        (if BARE_WORDS.contains(&word) { Kind::Bare } else { Kind::Code }, statement, is_test)
    }

    fn begin(&mut self, language: &Language, line: &str) {
        let (code, is_indented) = (line.trim(), line.starts_with(char::is_whitespace));
        let words = Vec::from_iter(code.split_whitespace().take(4));
        let names = |kinds: &str| words.iter().any(|word| has_word(kinds, word));
        let is_declared = DECLARATIONS.iter().any(|start| code.starts_with(start))
            && !words.get(1).is_some_and(|it| it.starts_with('='));
        // As in `int count` or `pub mod`, and unlike a call or an assignment.
        let has_type_and_name = matches!(words[..], [first, second, ..]
            if !first.contains(['(', '=', '.']) && !has_word(CONTROL, first)
                && second.trim_start_matches(['*', '&', '(']).chars().all(|it| !"=+-*/".contains(it)));
        let is_outside_functions = match self.scope() {
            Some(scope) => scope == Scope::Type && !(names(FUNCTIONS) && code.contains(" = ")),
            None => !language.is_script && !is_indented && has_type_and_name,
        };
        let kind = match code.trim_start_matches(['r', 'u']).trim_end_matches(';') {
            "\"" => Kind::Bare,
            _ if is_declared || is_outside_functions => Kind::Declaration,
            _ => Kind::Code,
        };
        self.current = self.statements.len();
        self.statements.push(Statement {
            offset: self.lines - 1,
            kind,
            is_declared,
            is_indented,
            names_type: names(TYPES),
            names_function: names(FUNCTIONS),
            has_parentheses: false,
            has_body: false,
        });
    }

    fn follow_brackets(&mut self, language: &Language, code: &str) {
        for (at, character) in code.char_indices().filter(|it| !it.1.is_whitespace()) {
            let scope = match character {
                '{' if language.has_blocks => Some(self.scope_of_brace()),
                '(' | '[' | '{' => Some(Scope::Expression),
                ')' | ']' | '}' => {
                    self.current = self.open.pop().map_or(self.current, |open| open.statement);
                    None
                }
                _ => None,
            };
            if let Some(scope) = scope {
                let statement = &mut self.statements[self.current];
                statement.has_parentheses |= character == '(';
                statement.has_body |= scope != Scope::Expression;
                if scope == Scope::Body && !statement.is_declared {
                    statement.kind = Kind::Code;
                }
                let is_test = self.expects_test || self.open.last().is_some_and(|it| it.is_test);
                self.expects_test &= scope == Scope::Expression;
                self.open.push(Bracket { scope, statement: self.current, is_test });
            }
            let is_return = character == 'n' && code[..at].ends_with("retur");
            self.last = if is_return { '=' } else { character };
        }
    }

    fn scope_of_brace(&self) -> Scope {
        let (statement, outer) = (self.statements[self.current], self.scope());
        let is_in_expression = outer == Some(Scope::Expression);
        let is_in_body =
            outer.map_or(statement.is_indented && !self.is_whole, |it| it != Scope::Type);
        match self.last {
            '=' | '(' | '[' | ',' => Scope::Expression,
            ':' | '{' if is_in_expression => Scope::Expression,
            _ if statement.is_declared && !statement.has_parentheses => Scope::Expression,
            ')' => Scope::Body,
            _ if statement.names_function => Scope::Body,
            _ if statement.names_type => Scope::Type,
            _ if statement.has_parentheses || is_in_body || statement.kind == Kind::Code => {
                Scope::Body
            }
            _ => Scope::Type,
        }
    }
}
