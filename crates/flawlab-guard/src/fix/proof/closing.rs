//! Whether closing a file can be noticed. Unlike freeing memory it can: it writes what is buffered,
//! ends a connection, and drops every lock that the process has on that file.

use flawlab_lang::c::Dialect;
use tree_sitter::Node;

use super::handlers::Handler;
use super::ownership::Ownership;
use crate::fix::code::Unit;
use crate::fix::code::acquisitions::Resource;
use crate::fix::refusal::Refusal;
use crate::syntax::{Call, reached_before, user_of};

/// With these in a program, a descriptor can matter just by being open.
#[rustfmt::skip]
const SHARING: [&str; 26] = [
    "fcntl", "flock", "lockf", "dup", "dup2", "dup3", "fork", "vfork", "clone", "daemon", "system",
    "popen", "posix_spawn", "posix_spawnp", "execl", "execle", "execlp", "execv", "execve", "execvp",
    "execvpe", "fexecve", "mkfifo", "STDIN_FILENO", "STDOUT_FILENO", "STDERR_FILENO",
];
const THREADS: [&str; 4] = ["pthread_create", "thrd_create", "thread", "jthread"];

/// Fails unless nothing can notice that the file is closed at `exit`, which is a `return` or a
/// block.
pub(in crate::fix) fn is_unnoticed<'t>(
    unit: &Unit<'t>,
    held: &Ownership<'t>,
    exit: Node<'t>,
) -> Result<(), Refusal> {
    let is_read_only = match held.resource {
        Resource::Memory => return Ok(()),
        Resource::Directory => true,
        Resource::Stream { is_read_only } | Resource::Descriptor { is_read_only } => is_read_only,
        Resource::SharedStream => return Err(Refusal::ClosingHasEffects),
    };
    let reached = reached_before(exit, exit.end_byte());
    let calls = Vec::from_iter(held.variable.uses(unit).into_iter().filter_map(|name| {
        let (arguments, _) = user_of(name)?;
        unit.syntax.call(arguments.parent()?)
    }));
    let is_release = |name| Some(name) == held.resource.releaser();
    let is_used =
        calls.iter().any(|call| !is_release(call.name) && call.node.start_byte() < reached);
    let is_closed_later =
        calls.iter().any(|call| is_release(call.name) && call.node.start_byte() >= exit.end_byte());

    let is_unnoticed = if ends_process(unit, held, exit) {
        // `exit` flushes streams in an order of its own, which shows if two write to one file.
        let is_writer = |resource| resource == Resource::Stream { is_read_only: false };
        let opened =
            unit.syntax.calls(unit.syntax.root()).filter_map(|call| Resource::of(unit, &call));
        !is_writer(held.resource)
            || !is_used
            || opened.filter(|&other| is_writer(other)).count() == 1 && !may_share_a_log(unit)
    } else {
        // A file that is not used may be open for the sake of being open, unless a failure came between.
        let has_failed = || {
            let mut handlers = held
                .variable
                .function
                .into_iter()
                .flat_map(|function| Handler::all_in(unit, function));
            handlers.any(|handler| handler.handles(exit))
        };
        let is_temporary =
            if is_used { is_read_only } else { is_closed_later && (is_read_only || has_failed()) };
        is_temporary && !shares_descriptors(unit)
    };
    is_unnoticed.then_some(()).ok_or(Refusal::ClosingHasEffects)
}

/// Whether the system would close it at this point anyway.
fn ends_process<'t>(unit: &Unit<'t>, held: &Ownership<'t>, exit: Node<'t>) -> bool {
    let function = held.variable.function;
    function == unit.main()
        && (exit.kind() == "return_statement" || exit.parent() == function)
        && !unit.has_exit_handlers()
        && !unit.mentions_any(&THREADS)
        && unit.dialect == Dialect::C
}

/// Whether a function of another source file could append to a file that this one appends to.
fn may_share_a_log(unit: &Unit<'_>) -> bool {
    let calls = || unit.syntax.calls(unit.syntax.root());
    let appends = |call: &Call<'_>| {
        call.name == "fopen"
            && call.arguments.last().is_some_and(|&mode| unit.text(mode).starts_with("\"a"))
    };
    calls().any(|call| appends(&call))
        && calls().any(|call| {
            unit.signature(&call).is_none() && unit.callee(&call).is_none() && call.name != "exit"
        })
}

fn shares_descriptors(unit: &Unit<'_>) -> bool {
    // After `close(0)`, the next file that is opened becomes the standard input.
    let frees_standard_stream = unit.syntax.calls(unit.syntax.root()).any(|call| {
        let first = call.arguments.first().map_or("", |&first| unit.text(first));
        matches!(call.name, "close" | "fclose")
            && matches!(first, "0" | "1" | "2" | "stdin" | "stdout" | "stderr")
    });
    frees_standard_stream || unit.mentions_any(&SHARING)
}
