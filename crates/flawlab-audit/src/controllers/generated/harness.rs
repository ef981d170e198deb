//! From an entry's contract to the text of a libFuzzer harness.

use flawlab_lang::c::tokens;
use flawlab_lang::is_name;

use crate::entry::{Construction, Contract, Parameter, ParameterRole};

use crate::source::project::Function;

/// A function that comes without its file gets these headers.
const USUAL_HEADERS: &str = "arpa/inet.h assert.h ctype.h errno.h fcntl.h inttypes.h limits.h \
    math.h pwd.h stdarg.h stdbool.h stdio.h stdlib.h string.h strings.h sys/socket.h \
    sys/stat.h syslog.h time.h unistd.h";

/// A call that a harness makes to one of the project's functions.
pub(super) struct Call<'a> {
    pub function: Function<'a>,
    pub contract: Contract,
    /// The position of the parameter that gets the object.
    pub object: Option<usize>,
}

/// How the object that an entry needs is made and released.
pub(super) struct Object<'a> {
    pub constructor: Call<'a>,
    pub construction: Construction,
    pub destructor: Option<&'a str>,
}

/// A harness that calls one entry with arguments made from the fuzzer's input.
pub(super) struct Harness<'a> {
    pub call: Call<'a>,
    pub object: Option<Object<'a>>,
    /// Whether the function comes without its file.
    pub is_extracted: bool,
}

/// The harness's statements, in groups that are written in this order. Numbers come first, since
/// the pieces take what is left of the input.
#[derive(Default)]
struct Statements {
    numbers: Vec<String>,
    pieces: Vec<String>,
    sizes: Vec<String>,
    after: Vec<String>,
}

impl Call<'_> {
    /// Adds the statements that make its arguments, in variables whose names have `tag`.
    fn prepare(&self, tag: &str, is_last: bool, seeks_leaks: bool, statements: &mut Statements) {
        let parameters = &self.contract.signature.parameters;
        let takes_piece = |parameter: &Parameter| {
            !matches!(
                parameter.role,
                ParameterRole::Number
                    | ParameterRole::Length(_)
                    | ParameterRole::End(_)
                    | ParameterRole::Out
                    | ParameterRole::Object { .. }
                    | ParameterRole::Unsized { is_read: false }
            )
        };
        let last_piece = parameters.iter().rposition(takes_piece).filter(|_| is_last);
        let Statements { numbers, pieces, sizes, after } = statements;
        for (at, parameter @ Parameter { name, kind, role, may_be_freed, .. }) in
            parameters.iter().enumerate()
        {
            if self.object == Some(at) {
                continue;
            }
            let data = format!("flawlab_data{tag}{at}");
            let size = format!("flawlab_size{tag}{at}");
            let variable = format!("flawlab_{tag}{at}");
            if takes_piece(parameter) {
                let is_last = u8::from(Some(at) == last_piece);
                pieces.push(format!(
                    "size_t {size}; const uint8_t *{data} = flawlab_piece({is_last}, &{size});"
                ));
            }
            let is_void = kind.split(' ').any(|word| word == "void") && *role != ParameterRole::Out;
            let element = |variable: &str| {
                if is_void { "1".to_owned() } else { format!("sizeof *{variable}") }
            };
            let value = match role {
                // A constructor's number is most often a capacity, and a small one is soon filled.
                ParameterRole::Number if !is_last => "flawlab_number(1)".into(),
                ParameterRole::Number => format!("flawlab_number(sizeof {variable})"),
                ParameterRole::Socket => format!("flawlab_socket({data}, {size})"),
                ParameterRole::Stream => format!("flawlab_stream({data}, {size})"),
                ParameterRole::Text => format!("flawlab_string({data}, {size})"),
                ParameterRole::Buffer { is_terminated } => {
                    pieces.push(format!("{size} /= {};", element(&format!("({kind})0"))));
                    let length =
                        parameters.iter().find(|other| other.role == ParameterRole::Length(at));
                    pieces.extend(length.map(|length| {
                        format!("if ((size_t)({}){size} != {size}) {size} = 127;", length.kind)
                    }));
                    let bytes = format!("{size} * {}", element(&variable));
                    format!(
                        "flawlab_block({bytes} + {}, {data}, {bytes})",
                        u8::from(*is_terminated)
                    )
                }
                ParameterRole::Length(buffer) => format!("flawlab_size{tag}{buffer}"),
                ParameterRole::End(buffer) => {
                    format!("(flawlab_{tag}{buffer} + flawlab_size{tag}{buffer})")
                }
                ParameterRole::Array(count) => {
                    format!("flawlab_block({count} * sizeof *{variable}, {data}, {size})")
                }
                ParameterRole::Unsized { is_read: true } => {
                    format!("flawlab_block(FLAWLAB_ROOM, {data}, {size})")
                }
                ParameterRole::Unsized { .. }
                | ParameterRole::Out
                | ParameterRole::Object { .. }
                | ParameterRole::Unknown => "flawlab_block(FLAWLAB_ROOM, 0, 0)".into(),
            };
            let lines = match role {
                ParameterRole::Number => &mut *numbers,
                ParameterRole::Length(_) | ParameterRole::End(_) => &mut *sizes,
                _ => &mut *pieces,
            };
            lines.push(format!("{kind} {variable} = ({kind}){value}; /* {name} */"));
            // A typedef can hide a structure or a pointer, whose contents nothing here knows.
            match role {
                ParameterRole::Number => lines.push(format!("FLAWLAB_IS_PLAIN({variable});")),
                ParameterRole::Buffer { .. }
                | ParameterRole::Array(_)
                | ParameterRole::Unsized { .. }
                    if !is_void =>
                {
                    lines.push(format!("FLAWLAB_IS_PLAIN(*{variable});"))
                }
                _ => {}
            }
            if !matches!(
                role,
                ParameterRole::Number
                    | ParameterRole::Length(_)
                    | ParameterRole::End(_)
                    | ParameterRole::Socket
                    | ParameterRole::Stream
            ) {
                if seeks_leaks
                    && !may_be_freed
                    && matches!(role, ParameterRole::Out | ParameterRole::Unsized { .. })
                {
                    after.push(format!("flawlab_keep(flawlab_bytes({variable}, 1024));"));
                }
                if *may_be_freed || !is_last {
                    pieces.push(format!("flawlab_keep({variable});"));
                } else {
                    after.push(format!("__builtin_free((void *){variable});"));
                }
            }
        }
    }

    fn argument(&self, tag: &str, at: usize) -> String {
        if self.object == Some(at) { "flawlab_made".into() } else { format!("flawlab_{tag}{at}") }
    }

    fn expression(&self, tag: &str) -> String {
        let arguments =
            (0..self.contract.signature.parameters.len()).map(|at| self.argument(tag, at));
        format!("{}({})", self.function.name, Vec::from_iter(arguments).join(", "))
    }

    /// A test of the stated conditions, so that the fuzzer spends no time beyond them. Those that
    /// need more than the arguments and constants are left to the traced build.
    fn guard(&self, tag: &str) -> String {
        let parameters = &self.contract.signature.parameters;
        let tests = self.contract.stated.iter().filter_map(|condition| {
            let words = tokens(&condition.test).map(|word| {
                match parameters.iter().position(|parameter| parameter.name == word) {
                    Some(at) => Some(self.argument(tag, at)),
                    None if word == "flawlab_length" => Some("__builtin_strlen".into()),
                    None if word == "long" || !is_name(word) => Some(word.into()),
                    None => (!word.contains(char::is_lowercase)).then(|| word.into()),
                }
            });
            Some(format!("({})", words.collect::<Option<Vec<_>>>()?.join(" ")))
        });
        Vec::from_iter(std::iter::once("1".into()).chain(tests)).join(" && ")
    }
}

impl Harness<'_> {
    /// The harness in C. With `seeks_leaks`, what the entry hands to its caller is kept reachable.
    pub fn text(&self, seeks_leaks: bool) -> String {
        let (call, mut statements) = (&self.call, Statements::default());
        if let Some(object) = &self.object {
            object.constructor.prepare("m", false, seeks_leaks, &mut statements);
        }
        call.prepare("", true, seeks_leaks, &mut statements);

        let expression = call.expression("");
        let calling = if seeks_leaks && !call.contract.signature.returns_nothing() {
            format!(
                "__typeof__({expression}) flawlab_result = {expression}; \
                 flawlab_keep(flawlab_bytes(&flawlab_result, sizeof flawlab_result));"
            )
        } else {
            format!("{expression};")
        };
        let calling = self.with_object(format!("if ({}) {{ {calling} }}", call.guard("")));
        let headers = USUAL_HEADERS.split_whitespace().filter(|_| self.is_extracted);
        let headers: String = headers.map(|name| format!("#include <{name}>\n")).collect();
        let namespace = call.function.namespace();
        let using = if namespace.is_empty() {
            String::new()
        } else {
            format!("using namespace {namespace};\n")
        };
        let Statements { numbers, pieces, sizes, after } = statements;
        format!(
            "{headers}#define main flawlab_their_main\n#include \"/src/{}\"\n{using}{}\n\
             int LLVMFuzzerTestOneInput(const uint8_t *flawlab_input, size_t flawlab_size) {{\n    \
             flawlab_next = flawlab_input, flawlab_left = flawlab_size;\n    {}\n    return 0;\n}}\n",
            call.function.file.path,
            include_str!("../../../assets/generated-harness.c")
                .replace("FLAWLAB_FUNCTION", call.function.name),
            [numbers, pieces, sizes, vec![calling], after].concat().join("\n    ")
        )
    }

    /// The call, between the making of its object and its release.
    fn with_object(&self, calling: String) -> String {
        let (Some(Object { constructor, construction, destructor }), Some(at)) =
            (&self.object, self.call.object)
        else {
            return calling;
        };
        let (expression, guard) = (constructor.expression("m"), constructor.guard("m"));
        let (make, free) = match construction {
            Construction::Initialises(_) => {
                let kind = self.call.contract.signature.parameters[at].kind.replace("const", "");
                let block = "flawlab_block(sizeof *flawlab_made, 0, 0)";
                let make = format!("{kind} flawlab_made = ({kind}){block};\n    ");
                let succeeds = match &constructor.contract.signature {
                    signature if signature.returns_nothing() => format!("({expression}, 1)"),
                    signature if signature.head_has("bool") || signature.head_has("*") => {
                        expression
                    }
                    _ => format!("{expression} == 0"),
                };
                (format!("{make}if ({guard} && {succeeds}) {{"), "} flawlab_keep(flawlab_made);")
            }
            _ => {
                let make =
                    format!("__typeof__({expression}) flawlab_made = {guard} ? {expression} : 0;");
                (format!("{make}\n    if (flawlab_made) {{"), "}")
            }
        };
        let release = format!("{}(flawlab_made);", destructor.unwrap_or("flawlab_keep"));
        format!("{make}\n        {calling}\n        {release}\n    {free}")
    }

    /// The calling conditions, for review.
    pub fn conditions(&self) -> String {
        let parameters = &self.call.contract.signature.parameters;
        let descriptions = parameters.iter().map(|Parameter { name, role, .. }| match role {
            ParameterRole::Number => format!("{name} is any number"),
            ParameterRole::Socket | ParameterRole::Stream => {
                format!("{name} yields any bytes, and can be written to")
            }
            ParameterRole::Text => format!("{name} is any string, with no room after it"),
            ParameterRole::Buffer { is_terminated: true } => {
                format!("{name} holds any bytes, and a terminator after them")
            }
            ParameterRole::Buffer { .. } => format!("{name} holds any bytes"),
            ParameterRole::Length(buffer) => {
                format!("{name} is the true length of {}", parameters[*buffer].name)
            }
            ParameterRole::End(buffer) => {
                format!("{name} is the true end of {}", parameters[*buffer].name)
            }
            ParameterRole::Array(count) => format!("{name} has exactly {count} elements"),
            ParameterRole::Unsized { .. } | ParameterRole::Out => {
                format!("{name} has 64 KiB of room")
            }
            ParameterRole::Object { .. } | ParameterRole::Unknown => {
                format!("{name} is one that the project has made")
            }
        });
        let entry = format!("{} is the entry", self.call.function.name);
        format!("{}.", Vec::from_iter(std::iter::once(entry).chain(descriptions)).join("; "))
    }
}
