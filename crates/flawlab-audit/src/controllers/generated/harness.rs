//! From a signature to the text of a libFuzzer harness.

use super::signature::{Parameter, Role, Signature};

/// For a function that comes without its file.
const USUAL_HEADERS: &str = "arpa/inet.h assert.h ctype.h errno.h fcntl.h inttypes.h limits.h math.h pwd.h stdarg.h \
    stdbool.h stdio.h stdlib.h string.h strings.h sys/socket.h sys/stat.h syslog.h time.h unistd.h";

pub(super) struct Harness<'a> {
    pub signature: &'a Signature,
    pub function: &'a str,
    /// Under `/src`.
    pub file: &'a str,
    pub is_extracted: bool,
    /// What the function hands to its caller is then kept reachable.
    pub seeks_leaks: bool,
}

impl Harness<'_> {
    pub fn text(&self) -> String {
        let Self { signature: Signature { parameters, returns_nothing }, function, file, .. } =
            self;
        let takes_piece = |own: &Parameter| {
            !matches!(
                own.role,
                Role::Number
                    | Role::Length(_)
                    | Role::End(_)
                    | Role::Out
                    | Role::Roomy { is_read: false }
            )
        };
        let last_piece = parameters.iter().rposition(takes_piece);
        let (mut numbers, mut pieces, mut sizes, mut after) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (at, parameter @ Parameter { name, kind, role, may_be_freed }) in
            parameters.iter().enumerate()
        {
            let (data, size, own) =
                (format!("flawlab_data{at}"), format!("flawlab_size{at}"), format!("flawlab_{at}"));
            if takes_piece(parameter) {
                let is_last = u8::from(Some(at) == last_piece);
                pieces.push(format!(
                    "size_t {size}; const uint8_t *{data} = flawlab_piece({is_last}, &{size});"
                ));
            }
            let is_void = kind.split(' ').any(|word| word == "void") && *role != Role::Out;
            let element =
                |own: &str| if is_void { "1".to_owned() } else { format!("sizeof *{own}") };
            let value = match role {
                Role::Number => format!("flawlab_number(sizeof {own})"),
                Role::Socket => format!("flawlab_socket({data}, {size})"),
                Role::Stream => format!("flawlab_stream({data}, {size})"),
                Role::Text => format!("flawlab_string({data}, {size})"),
                Role::Buffer { is_terminated } => {
                    pieces.push(format!("{size} /= {};", element(&format!("({kind})0"))));
                    let length = parameters.iter().find(|own| own.role == Role::Length(at));
                    pieces.extend(length.map(|own| {
                        format!("if ((size_t)({}){size} != {size}) {size} = 127;", own.kind)
                    }));
                    let bytes = format!("{size} * {}", element(&own));
                    format!(
                        "flawlab_block({bytes} + {}, {data}, {bytes})",
                        u8::from(*is_terminated)
                    )
                }
                Role::Length(buffer) => format!("flawlab_size{buffer}"),
                Role::End(buffer) => format!("(flawlab_{buffer} + flawlab_size{buffer})"),
                Role::Array(count) => {
                    format!("flawlab_block({count} * sizeof *{own}, {data}, {size})")
                }
                Role::Roomy { is_read: true } => {
                    format!("flawlab_block(FLAWLAB_ROOM, {data}, {size})")
                }
                Role::Roomy { .. } | Role::Out => "flawlab_block(FLAWLAB_ROOM, 0, 0)".into(),
            };
            let lines = match role {
                Role::Number => &mut numbers,
                Role::Length(_) | Role::End(_) => &mut sizes,
                _ => &mut pieces,
            };
            lines.push(format!("{kind} {own} = ({kind}){value}; /* {name} */"));
            // A typedef can hide a structure or a pointer, whose contents nothing here knows.
            match role {
                Role::Number => lines.push(format!("FLAWLAB_IS_PLAIN({own});")),
                Role::Buffer { .. } | Role::Array(_) | Role::Roomy { .. } if !is_void => {
                    lines.push(format!("FLAWLAB_IS_PLAIN(*{own});"))
                }
                _ => {}
            }
            if !matches!(
                role,
                Role::Number | Role::Length(_) | Role::End(_) | Role::Socket | Role::Stream
            ) {
                if self.seeks_leaks
                    && !may_be_freed
                    && matches!(role, Role::Out | Role::Roomy { .. })
                {
                    after.push(format!("flawlab_keep(flawlab_bytes({own}, 1024));"));
                }
                match may_be_freed {
                    true => pieces.push(format!("flawlab_keep({own});")),
                    false => after.push(format!("__builtin_free((void *){own});")),
                }
            }
        }
        let call = format!(
            "{function}({})",
            Vec::from_iter((0..parameters.len()).map(|at| format!("flawlab_{at}"))).join(", ")
        );
        let call = match self.seeks_leaks && !returns_nothing {
            true => format!(
                "__typeof__({call}) flawlab_result = {call};\n    flawlab_keep(flawlab_bytes(&flawlab_result, sizeof flawlab_result));"
            ),
            false => format!("{call};"),
        };
        let headers = USUAL_HEADERS.split_whitespace().filter(|_| self.is_extracted);
        let headers: String = headers.map(|name| format!("#include <{name}>\n")).collect();
        format!(
            "{headers}#define main flawlab_their_main\n#include \"/src/{file}\"\n{}\n\
             int LLVMFuzzerTestOneInput(const uint8_t *flawlab_input, size_t flawlab_size) {{\n    \
             flawlab_next = flawlab_input, flawlab_left = flawlab_size;\n    {}\n    return 0;\n}}\n",
            include_str!("../../../assets/generated-harness.c")
                .replace("FLAWLAB_FUNCTION", function),
            [numbers, pieces, sizes, vec![call], after].concat().join("\n    ")
        )
    }

    /// The calling conditions, for review.
    pub fn conditions(&self) -> String {
        let parameters = &self.signature.parameters;
        let told = parameters.iter().map(|Parameter { name, role, .. }| match role {
            Role::Number => format!("{name} is any number"),
            Role::Socket | Role::Stream => {
                format!("{name} yields any bytes, and can be written to")
            }
            Role::Text => format!("{name} is any string, with no room after it"),
            Role::Buffer { is_terminated: true } => {
                format!("{name} holds any bytes, and a terminator after them")
            }
            Role::Buffer { .. } => format!("{name} holds any bytes"),
            Role::Length(buffer) => {
                format!("{name} is the true length of {}", parameters[*buffer].name)
            }
            Role::End(buffer) => format!("{name} is the true end of {}", parameters[*buffer].name),
            Role::Array(count) => format!("{name} has exactly {count} elements"),
            Role::Roomy { .. } | Role::Out => format!("{name} has 64 KiB of room"),
        });
        let all = std::iter::once(format!(
            "{} is called directly, so no caller's checks apply",
            self.function
        ))
        .chain(told);
        format!("{}.", Vec::from_iter(all).join("; "))
    }
}
