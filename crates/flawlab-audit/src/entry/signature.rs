//! What a function's parameters are for, as far as its text tells. Where it does not, the guess
//! is the one that cannot cause a fault: a wrong guess must never confirm a label.

use flawlab_lang::c::live_tokens;
use flawlab_lang::{closing, is_name};
use flawlab_repo::closest_definition;

use super::body::{Body, split_list};

/// What a caller must pass for a parameter.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ParameterRole {
    Number,
    /// A file descriptor.
    Socket,
    /// A `FILE *`.
    Stream,
    /// A terminated string.
    Text,
    /// A buffer of exactly the size that another parameter gives. It has a terminator if that may
    /// be needed.
    Buffer {
        is_terminated: bool,
    },
    /// The length of the buffer at this position.
    Length(usize),
    /// A pointer to the end of the buffer at this position.
    End(usize),
    /// An array of as many elements as its declaration says.
    Array(String),
    /// A buffer whose size is not known, so that it gets far more room than it should need.
    Unsized {
        is_read: bool,
    },
    /// A structure or a pointer that the function only writes to.
    Out,
    /// A structure that the function reads.
    Object {
        is_pointer: bool,
    },
    /// A callback, a reference, a pointer to pointers or the like.
    Unknown,
}

/// What a type's name hides.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct TypeShape {
    pub is_structure: bool,
    pub is_pointer: bool,
}

/// A parameter of a function or a member of a structure, and how the code uses it.
#[derive(Debug, PartialEq)]
pub(crate) struct Parameter {
    pub name: String,
    /// Its type as C spells it. An array's is that of a pointer.
    pub kind: String,
    /// The name in its type, such as `list` in `const struct list *`.
    pub type_name: String,
    /// How many pointers lead to that type.
    pub depth: usize,
    pub role: ParameterRole,
    pub may_be_freed: bool,
    pub is_written: bool,
    pub is_indexed: bool,
    pub is_tested_for_null: bool,
}

/// The parameters of a function, and what stands before its name.
#[derive(Debug)]
pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    /// The tokens before its name.
    pub head: Vec<String>,
    /// The conditions on its parameters that it asserts at its start.
    pub assertions: Vec<String>,
}

const TYPE_WORDS: [&str; 9] =
    ["void", "char", "short", "int", "long", "signed", "unsigned", "const", "size_t"];
const QUALIFIERS: [&str; 5] = ["const", "volatile", "struct", "union", "enum"];

fn is_length(name: &str) -> bool {
    let name = name.to_lowercase();
    let parts = ["len", "size", "count", "sz", "cap", "bytes", "num"];
    name == "n" || parts.iter().any(|part| name.contains(part))
}

/// A `size_t` after a buffer is its length, unless its name says that it is a place in it.
fn is_size(kind: &str, name: &str) -> bool {
    let places = ["i", "at", "pos", "off", "start", "from", "to", "end", "k", "j"];
    kind.ends_with("size_t") && !places.iter().any(|place| name.starts_with(place))
}

impl Signature {
    /// Reads the signature of `function` from its definition. `shape` tells what a type's name
    /// hides.
    pub(super) fn of(
        code: &str,
        function: &str,
        shape: &dyn Fn(&str) -> TypeShape,
    ) -> Option<Self> {
        let definition = closest_definition(code, function, code)?;
        let all = live_tokens(code);
        let name = all.iter().position(|token| token.start == definition.name_start)?;
        let end = name + 1 + closing(&all[name + 1..])?;
        let brace = all.iter().position(|token| token.start == definition.opening_brace)?;
        let words: Vec<_> = all.iter().map(|token| token.text).collect();
        let body = Body { tokens: words[brace..].to_vec() };
        let listed = split_list(words.get(name + 2..end)?).into_iter();
        let declared = listed.filter(|words| !matches!(words, [] | ["void"])).map(|listed| {
            let old_style = || old_style_declaration(listed, words.get(end + 1..brace)?);
            parameter(&old_style().unwrap_or(listed.to_vec()), &body, shape)
        });
        let mut parameters = Vec::from_iter(declared);
        pair_up(&mut parameters, &body);
        let names = Vec::from_iter(parameters.iter().map(|parameter| &*parameter.name));
        let assertions = body.opening_assertions(&names);
        let head = words[..name].iter().map(|word| (*word).to_owned()).collect();
        Some(Self { parameters, head, assertions })
    }

    pub fn head_has(&self, word: &str) -> bool {
        self.head.iter().any(|other| other == word)
    }

    pub fn returns_nothing(&self) -> bool {
        self.head_has("void") && !self.head_has("*")
    }
}

/// In `f(a, b) int a, *b; {`, the type of a listed name stands after the list.
fn old_style_declaration<'a>(listed: &[&'a str], after: &[&'a str]) -> Option<Vec<&'a str>> {
    let [name] = listed else { return None };
    let statement = after.split(|word| *word == ";").find(|words| words.contains(name))?;
    let parts = split_list(statement);
    let (first, wanted) = (*parts.first()?, *parts.iter().find(|part| part.contains(name))?);
    let base = first.iter().position(|word| *word == "*").unwrap_or(first.len().checked_sub(1)?);
    Some(if first == wanted { first.to_vec() } else { [&first[..base], wanted].concat() })
}

/// Reads one parameter from the tokens that declare it.
pub(super) fn parameter(
    declared: &[&str],
    body: &Body<'_>,
    shape: &dyn Fn(&str) -> TypeShape,
) -> Parameter {
    let declared = declared.split(|word| ["=", ":"].contains(word)).next().unwrap_or_default();
    let (words, bound) =
        declared.split_at(declared.iter().position(|word| *word == "[").unwrap_or(declared.len()));
    let words: Vec<_> = words
        .iter()
        .copied()
        .filter(|word| !["#", "register", "restrict", "__restrict"].contains(word))
        .collect();
    let (&name, kind) = words.split_last().unwrap_or((&"", &[]));
    let has = |word: &str| kind.contains(&word);
    if kind.is_empty() || !is_name(name) || TYPE_WORDS.contains(&name) || has("(") || has("<") {
        let callback = words.array_windows().find_map(|tokens| match *tokens {
            ["(", "*", name, ")"] => Some(name),
            _ => None,
        });
        return Parameter {
            name: callback.unwrap_or_default().into(),
            kind: declared.join(" "),
            type_name: String::new(),
            depth: usize::from(callback.is_some()),
            role: ParameterRole::Unknown,
            may_be_freed: false,
            is_written: false,
            is_indexed: false,
            is_tested_for_null: callback.is_some_and(|name| body.tests_for_null(name)),
        };
    }
    let type_name = kind.iter().rfind(|word| is_name(word) && !QUALIFIERS.contains(word));
    let type_name = type_name.copied().unwrap_or_default();
    let hidden =
        if TYPE_WORDS.contains(&type_name) { TypeShape::default() } else { shape(type_name) };
    let depth = kind.iter().filter(|word| **word == "*").count()
        + bound.iter().filter(|word| **word == "[").count()
        + usize::from(hidden.is_pointer);
    let is_const = kind.iter().take_while(|word| **word != "*").any(|word| *word == "const");
    let is_structure = has("struct")
        || has("union")
        || hidden.is_structure
        || body.uses(name).any(|(_, after)| after.first() == Some(&"->"));
    let role = match (depth, bound) {
        _ if has("&") => ParameterRole::Unknown,
        (0, _) if is_structure => ParameterRole::Object { is_pointer: false },
        (0, _) if has("int") && ["sock", "socket", "sockfd", "fd"].contains(&name) => {
            ParameterRole::Socket
        }
        (0, _) => ParameterRole::Number,
        (1, _) if has("FILE") => ParameterRole::Stream,
        _ if (depth > 1 || is_structure) && body.only_writes(name) => ParameterRole::Out,
        (2.., _) => ParameterRole::Unknown,
        _ if is_structure => ParameterRole::Object { is_pointer: true },
        (_, ["[", count, "]"] | ["[", "static", count, "]"]) => {
            ParameterRole::Array((*count).into())
        }
        _ if has("char") && !has("unsigned") && (is_const || !body.may_fill(name)) => {
            ParameterRole::Text
        }
        _ => ParameterRole::Unsized { is_read: is_const || has("char") || has("uint8_t") },
    };
    let may_be_freed = body
        .receivers(name)
        .any(|(callee, _)| callee.contains("free") || callee.contains("realloc"));
    Parameter {
        name: name.into(),
        kind: format!("{}{}", kind.join(" "), if bound.is_empty() { "" } else { " *" }),
        type_name: type_name.into(),
        depth,
        role,
        may_be_freed,
        is_written: body.writes(name),
        is_indexed: body.indexes(name),
        is_tested_for_null: body.tests_for_null(name),
    }
}

/// Gives each length and each end to its buffer.
pub(super) fn pair_up(parameters: &mut [Parameter], body: &Body<'_>) {
    for at in 0..parameters.len() {
        let Parameter { name, kind, role, .. } = &parameters[at];
        let is_free = |other: &usize| {
            matches!(
                parameters.get(*other).map(|other| &other.role),
                Some(ParameterRole::Text | ParameterRole::Unsized { .. })
            )
        };
        let before = at.checked_sub(1).filter(is_free);
        let is_output = |other: &usize| {
            is_free(other)
                && !parameters[*other].kind.contains("const")
                && body.may_fill(&parameters[*other].name)
        };
        let (buffer, role) = if *role == ParameterRole::Number
            && (is_length(name) || before.is_some() && is_size(kind, name))
        {
            let by_name = (0..parameters.len()).filter(is_free).find(|other| {
                parameters[*other].name.len() > 1 && name.contains(&parameters[*other].name)
            });
            // As in `strlcpy`, a size after two buffers is that of the one that is written.
            let by_use =
                (0..at).find(is_output).filter(|_| name.contains("size") || name.contains("cap"));
            let by_use = by_use.filter(|_| {
                before.is_none_or(|other| {
                    parameters[other].role == ParameterRole::Text || is_output(&other)
                })
            });
            let Some(buffer) = by_name.or(by_use).or(before).or(Some(at + 1).filter(is_free))
            else {
                continue;
            };
            (buffer, ParameterRole::Length(buffer))
        } else if let Some(buffer) =
            before.filter(|other| name.ends_with("end") && parameters[*other].kind == *kind)
        {
            (buffer, ParameterRole::End(buffer))
        } else {
            continue;
        };
        let is_terminated = parameters[buffer].role == ParameterRole::Text
            && body.may_need_terminator(&parameters[buffer].name, name);
        parameters[buffer].role = ParameterRole::Buffer { is_terminated };
        parameters[at].role = role;
    }
}

#[cfg(test)]
mod tests {
    use super::ParameterRole::*;
    use super::*;

    fn roles(code: &str) -> Vec<ParameterRole> {
        let signature = Signature::of(code, "f", &|_| TypeShape::default()).unwrap();
        signature.parameters.into_iter().map(|parameter| parameter.role).collect()
    }

    #[test]
    fn parameters_get_their_roles() {
        let (exact, unsized_input) = (Buffer { is_terminated: false }, Unsized { is_read: true });
        for (code, wanted) in [
            (
                "f(unsigned char *p, int p_size, int *w) { *w = p[0]; }",
                vec![exact.clone(), Length(0), Unsized { is_read: false }],
            ),
            (
                "f(char *to, const char *s, size_t size) { strcpy(to, s); }",
                vec![exact.clone(), Text, Length(0)],
            ),
            (
                "f(char *a, const char *s, size_t n) { memcpy(a, s, n); }",
                vec![unsized_input, exact.clone(), Length(1)],
            ),
            (
                "f(const char *s, int count) { puts(s); }",
                vec![Buffer { is_terminated: true }, Length(0)],
            ),
            ("f(const char *s, int n) { g(s, n); }", vec![exact.clone(), Length(0)]),
            ("f(p, n) u8 *p; int n; { return p[n]; }", vec![exact.clone(), Length(0)]),
            ("f(const u8 *p, const u8 *end, char b[8]) {}", vec![exact, End(0), Array("8".into())]),
            (
                "f(T *t, char **e, FILE *in, int fd, int k) { t->a = 1; if (e) *e = 0; }",
                vec![Out, Out, Stream, Socket, Number],
            ),
        ] {
            assert_eq!(roles(code), wanted, "{code}");
        }
    }

    #[test]
    fn state_that_the_function_reads_is_never_made_up() {
        for code in [
            "f(T *t) { return t->a; }",
            "f(struct s *t) { g(t); }",
            "f(char **v) { puts(*v); }",
            "f(int (*g)(void)) {}",
            "f(int a, ...) {}",
        ] {
            assert!(matches!(roles(code).last(), Some(Object { .. } | Unknown)), "{code}");
        }
    }
}
