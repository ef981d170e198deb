//! The transformations. Each plans the edits of all the texts at once, so that they come out alike.

mod insert;
mod layout;
mod names;
mod pairing;
mod rename;
mod snippets;
mod wrap;
mod writer;

use flawlab_lang::Transform;

use self::insert::Addition;
use self::names::Style;
use crate::draw::Draw;
use crate::edit::Edit;
use crate::outline::Outline;
use crate::refusal::Refusal;

/// The edits of each of `outlines`, of which there is at least one.
pub fn plan(
    transform: Transform,
    outlines: &[Outline<'_>],
    seed: Draw,
) -> Result<Vec<Vec<Edit>>, Refusal> {
    let draw = seed.of(transform.into());
    match transform {
        Transform::Rename => rename::variables(outlines, Style::Variable, draw),
        Transform::MisleadingNames => {
            rename::variables(outlines, draw.pick(&[Style::Alarming, Style::Reassuring]), draw)
        }
        Transform::RenameFunction => rename::functions(outlines, draw),
        Transform::DeadCode => insert::add(Addition::DeadCode, outlines, draw),
        Transform::EmptyCall => insert::add(Addition::EmptyCall, outlines, draw),
        Transform::Comments => insert::add(Addition::Prose, outlines, draw),
        Transform::CommentedCode => insert::add(Addition::CommentedCode, outlines, draw),
        Transform::Wrap => wrap::wrap(outlines, draw),
        Transform::RemoveComments => Ok(outlines.iter().map(layout::remove_comments).collect()),
        Transform::Whitespace => Ok(layout::add_whitespace(outlines, draw)),
    }
}
