//! What a function's parameters are for, as far as its text tells. Where it does not, the guess
//! is the one that cannot cause a fault: a wrong guess must never confirm a label.

use crate::source::function::{closing, find, is_name, live_tokens};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Role {
    Number,
    Socket,
    Stream,
    Text,
    /// Of exactly the size that another parameter gives. It has a terminator if that may be needed.
    Buffer {
        is_terminated: bool,
    },
    /// Of the buffer at this position.
    Length(usize),
    End(usize),
    /// Of as many elements as its declaration says.
    Array(String),
    /// Far more than it should need, since its size is not known.
    Roomy {
        is_read: bool,
    },
    /// A structure or a pointer that the function only writes to.
    Out,
}

#[derive(Debug, PartialEq)]
pub(super) struct Parameter {
    pub name: String,
    /// An array's is that of a pointer.
    pub kind: String,
    pub role: Role,
    pub may_be_freed: bool,
}

#[derive(Debug)]
pub(super) struct Signature {
    pub parameters: Vec<Parameter>,
    pub returns_nothing: bool,
}

const TYPE_WORDS: [&str; 9] =
    ["void", "char", "short", "int", "long", "signed", "unsigned", "const", "size_t"];
const OUTPUT_NAMES: [&str; 8] = ["out", "dst", "dest", "buf", "res", "to", "target", "ret"];
const WRITERS: [&str; 9] =
    ["cpy", "cat", "printf", "memmove", "memset", "gets", "read", "strftime", "recv"];

struct Body<'a>(Vec<&'a str>);

impl Body<'_> {
    /// The tokens before and after each use.
    fn uses<'s>(&'s self, name: &'s str) -> impl Iterator<Item = (&'s [&'s str], &'s [&'s str])> {
        let places = (0..self.0.len()).filter(move |at| self.0[*at] == name);
        places
            .map(|at| (&self.0[..at], &self.0[at + 1..]))
            .filter(|(before, _)| !matches!(before, [.., "." | "->"]))
    }

    /// The functions that get it, each with whether that is as their first argument.
    fn receivers<'s>(&'s self, name: &'s str) -> impl Iterator<Item = (&'s str, bool)> {
        self.uses(name).filter(|(_, after)| after.first() != Some(&"[")).filter_map(
            |(before, _)| {
                let mut depth = 0;
                let open = before.iter().rposition(|token| {
                    depth += i32::from(*token == ")") - i32::from(*token == "(");
                    depth < 0
                })?;
                Some((*before[..open].last()?, !before[open..].contains(&",")))
            },
        )
    }

    fn only_writes(&self, name: &str) -> bool {
        self.uses(name).all(|around| match around {
            (_, ["->", _, "=", ..]) | ([.., "*"], ["=", ..]) => true,
            ([.., "*"], _) => false,
            (_, ["==" | "!=" | "&&", ..])
            | ([.., "if", "("], [")", ..])
            | ([.., "!"], [")" | "||", ..]) => true,
            _ => false,
        })
    }

    fn may_fill(&self, name: &str) -> bool {
        let is_writer = |(callee, is_first): (&str, bool)| {
            is_first && WRITERS.iter().any(|own| callee.contains(own))
        };
        OUTPUT_NAMES.iter().any(|own| name.to_lowercase().starts_with(own))
            || self.receivers(name).any(is_writer)
    }

    fn may_need_terminator(&self, name: &str) -> bool {
        let is_bounded = |callee: &str| {
            !is_name(callee)
                || ["if", "while", "for", "switch", "return", "sizeof", "send", "write", "fwrite"]
                    .contains(&callee)
                || callee.starts_with("mem")
        };
        self.receivers(name).any(|(callee, _)| !is_bounded(callee))
    }
}

fn is_length(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "n"
        || ["len", "size", "count", "sz", "cap", "bytes", "num"]
            .iter()
            .any(|own| name.contains(own))
}

impl Signature {
    /// Or why no harness can be made for it.
    pub fn of(code: &str, function: &str) -> Result<Self, String> {
        let unread = || "its signature cannot be read".to_owned();
        let definition = find(code, function, code).ok_or_else(unread)?;
        let all = live_tokens(code);
        let name = all.iter().position(|token| token.at == definition.name).ok_or_else(unread)?;
        let end = name + 1 + closing(&all[name + 1..]).ok_or_else(unread)?;
        let words: Vec<_> = all.iter().map(|token| token.text).collect();
        let (head, list, body) =
            (&words[..name], &words[name + 2..end], Body(words[end + 1..].to_vec()));
        if head.last() == Some(&"::") || head.contains(&"template") {
            return Err("it is a method or a template".into());
        }
        let declared = list.split(|word| *word == ",").filter(|own| !matches!(own, [] | ["void"]));
        let mut parameters =
            declared.map(|own| parameter(own, &body)).collect::<Result<Vec<_>, _>>()?;
        pair_up(&mut parameters, &body);
        Ok(Self { parameters, returns_nothing: head.contains(&"void") && !head.contains(&"*") })
    }
}

fn parameter(declared: &[&str], body: &Body<'_>) -> Result<Parameter, String> {
    let unknown = || Err(format!("nothing tells what to pass as `{}`", declared.join(" ")));
    let (words, bound) =
        declared.split_at(declared.iter().position(|word| *word == "[").unwrap_or(declared.len()));
    let words: Vec<_> = words
        .iter()
        .copied()
        .filter(|word| !["#", "register", "restrict", "__restrict"].contains(word))
        .collect();
    let Some((&name, kind @ [_, ..])) = words.split_last() else { return unknown() };
    let has = |word: &str| kind.contains(&word);
    if !is_name(name) || TYPE_WORDS.contains(&name) || has("(") || has("&") || has("<") {
        return unknown();
    }
    let depth = kind.iter().filter(|word| **word == "*").count()
        + bound.iter().filter(|word| **word == "[").count();
    let is_const = kind.iter().take_while(|word| **word != "*").any(|word| *word == "const");
    let is_structure = has("struct")
        || has("union")
        || body.uses(name).any(|(_, after)| after.first() == Some(&"->"));
    let role = match (depth, bound) {
        (0, _) if is_structure => return unknown(),
        (0, _) if has("int") && ["sock", "socket", "sockfd", "fd"].contains(&name) => Role::Socket,
        (0, _) => Role::Number,
        (1, _) if has("FILE") => Role::Stream,
        _ if depth > 1 || is_structure => {
            if body.only_writes(name) {
                Role::Out
            } else {
                return unknown();
            }
        }
        (_, ["[", count, "]"]) if count.parse::<u16>().is_ok() => Role::Array((*count).into()),
        _ if has("char") && !has("unsigned") && (is_const || !body.may_fill(name)) => Role::Text,
        _ => Role::Roomy { is_read: is_const || has("char") || has("uint8_t") },
    };
    let may_be_freed = body
        .receivers(name)
        .any(|(callee, _)| callee.contains("free") || callee.contains("realloc"));
    let kind = format!("{}{}", kind.join(" "), if bound.is_empty() { "" } else { " *" });
    Ok(Parameter { name: name.into(), kind, role, may_be_freed })
}

/// Gives each length and each end to its buffer.
fn pair_up(parameters: &mut [Parameter], body: &Body<'_>) {
    for at in 0..parameters.len() {
        let Parameter { name, kind, role, .. } = &parameters[at];
        let is_free = |other: &usize| {
            matches!(
                parameters.get(*other).map(|own| &own.role),
                Some(Role::Text | Role::Roomy { .. })
            )
        };
        let before = at.checked_sub(1).filter(is_free);
        let is_output = |other: &usize| {
            is_free(other)
                && !parameters[*other].kind.contains("const")
                && body.may_fill(&parameters[*other].name)
        };
        let (buffer, role) = if *role == Role::Number && is_length(name) {
            let by_name = (0..parameters.len()).filter(is_free).find(|own| {
                parameters[*own].name.len() > 1 && name.contains(&parameters[*own].name)
            });
            // As in `strlcpy`, a size after two buffers is that of the one that is written.
            let by_use =
                (0..at).find(is_output).filter(|_| name.contains("size") || name.contains("cap"));
            let by_use = by_use.filter(|_| {
                before.is_none_or(|own| parameters[own].role == Role::Text || is_output(&own))
            });
            let Some(buffer) = by_name.or(by_use).or(before).or(Some(at + 1).filter(is_free))
            else {
                continue;
            };
            (buffer, Role::Length(buffer))
        } else if let Some(buffer) =
            before.filter(|own| name.ends_with("end") && parameters[*own].kind == *kind)
        {
            (buffer, Role::End(buffer))
        } else {
            continue;
        };
        let is_terminated = parameters[buffer].role == Role::Text
            && body.may_need_terminator(&parameters[buffer].name);
        (parameters[buffer].role, parameters[at].role) = (Role::Buffer { is_terminated }, role);
    }
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn roles(code: &str) -> Result<Vec<Role>, String> {
        Ok(Signature::of(code, "f")?.parameters.into_iter().map(|own| own.role).collect())
    }

    #[test]
    fn parameters_get_their_roles() {
        let (exact, roomy) = (Buffer { is_terminated: false }, Roomy { is_read: true });
        for (code, wanted) in [
            (
                "f(unsigned char *p, int p_size, int *w) { *w = p[0]; }",
                vec![exact.clone(), Length(0), Roomy { is_read: false }],
            ),
            (
                "f(char *to, const char *s, size_t size) { strcpy(to, s); }",
                vec![exact.clone(), Text, Length(0)],
            ),
            (
                "f(char *a, const char *s, size_t n) { memcpy(a, s, n); }",
                vec![roomy, exact.clone(), Length(1)],
            ),
            (
                "f(const char *s, int count) { puts(s); }",
                vec![Buffer { is_terminated: true }, Length(0)],
            ),
            ("f(const u8 *p, const u8 *end, char b[8]) {}", vec![exact, End(0), Array("8".into())]),
            (
                "f(T *t, char **e, FILE *in, int fd, int k) { t->a = 1; if (e) *e = 0; }",
                vec![Out, Out, Stream, Socket, Number],
            ),
        ] {
            assert_eq!(roles(code), Ok(wanted), "{code}");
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
            assert!(roles(code).unwrap_err().contains("nothing tells"), "{code}");
        }
    }
}
