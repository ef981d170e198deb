//! Radars across tasks, and across the sizes of a family of models.

use flawlab_core::Task;
use flawlab_score::{grouped, metric};

use super::in_even_parts;
use crate::html::board::{Board, Model};
use crate::html::chart::{Svg, radar};
use crate::html::names::{Name, Names, Size};
use crate::html::view::{Figure, Part};
use crate::html::words;
use crate::short_names::clip;

/// More shapes than this cannot be told apart on one radar.
const SHAPES: usize = 5;
const FEWEST_SPOKES: usize = 3;
/// With more boards than this, each data set gets radars of its own.
const MOST_SPOKES: usize = 8;

struct Spoke<'a> {
    board: &'a Board<'a>,
    metric: &'static str,
}

pub fn parts(boards: &[Board], names: &Names) -> Vec<Part> {
    let together = grouped(boards, |board| (boards.len() > MOST_SPOKES).then_some(board.data_hash));
    Vec::from_iter(Part::figures(together.iter().flat_map(|boards| figures(boards, names))))
}

fn figures(boards: &[&Board], names: &Names) -> Vec<Figure> {
    let spokes = spokes(boards);
    let everyone = grouped(boards.iter().flat_map(|board| &board.models), |m| &m.name.full);
    let mut models: Vec<&Model> = everyone.into_iter().map(|same| same[0]).collect();
    models.retain(|model| {
        let known = scores(model, &spokes).into_iter().flatten().count();
        !model.name.style.is_null() && known >= FEWEST_SPOKES
    });
    let draw = |title: &str, caption: &str, models: &[&Model]| {
        let pages = in_even_parts(models, SHAPES);
        let is_split = pages.len() > 1;
        let figure = |(page, models): (usize, &[&Model])| {
            let title = if is_split { format!("{title}, part {}", page + 1) } else { title.into() };
            Figure::new(&title, "", caption, chart(&spokes, models, names))
        };
        pages.enumerate().map(figure).collect::<Vec<_>>()
    };
    let (families, mut figures) = (families(&models), Vec::new());
    let has_tasks = grouped(boards, |board| board.task).len() > 1;
    // If all the models are one family, the two radars would be the same.
    let is_one_family = families.iter().any(|(_, members)| members.len() == models.len());
    if has_tasks && !is_one_family {
        figures.extend(draw("Across tasks", "Every spoke runs from 0 to 1.", &models));
    }
    for (family, members) in families {
        let across =
            if has_tasks && is_one_family { "Across tasks and sizes" } else { "Across sizes" };
        let title = family.map_or(across.into(), |name| format!("{across}: {name}"));
        figures.extend(draw(
            &title,
            "Smallest model first. Sizes are read from the names.",
            &members,
        ));
    }
    figures
}

/// One for each board, or more where that would be too few to make a shape.
fn spokes<'a>(boards: &[&'a Board<'a>]) -> Vec<Spoke<'a>> {
    let each = match boards.len() {
        0 | 1 => 5,
        2 => 2,
        _ => 1,
    };
    let of = |board: &'a Board<'a>| {
        let metrics: &[_] = match board.task {
            Task::Detect => &["f1", "pair_correct", "accuracy", "precision", "recall"],
            Task::Assess => &["f1", "accuracy", "precision", "recall"],
            Task::Locate => &["f1", "top_10", "top_1", "precision", "recall"],
            Task::Describe => &["rouge_1", "rouge_l", "rouge_2"],
            Task::Complete => &[],
        };
        let known = metrics.iter().filter(|metric| board.has(metric));
        known.take(each).map(move |&metric| Spoke { board, metric })
    };
    boards.iter().copied().flat_map(of).collect()
}

fn scores(model: &Model, spokes: &[Spoke]) -> Vec<Option<f64>> {
    let score = |spoke: &Spoke| {
        let there = spoke.board.models.iter().find(|other| other.name.full == model.name.full)?;
        there.result.metrics.value(spoke.metric)
    };
    spokes.iter().map(score).collect()
}

fn chart(spokes: &[Spoke], models: &[&Model], names: &Names) -> Svg {
    let label = |&Spoke { board, metric }: &Spoke| {
        let (task, metric) = (words::task(board.task), metric::label(metric));
        match names.has_many_data_sets() {
            true => [format!("{task} {metric}"), clip(&board.data, 18)],
            false => [task.to_owned(), metric],
        }
    };
    let mut shapes: Vec<_> = models.iter().map(|m| (m.name.clone(), scores(m, spokes))).collect();
    let best = |spoke: &Spoke| Some(spoke.board.strongest_baseline(spoke.metric)?.1);
    let baseline: Vec<_> = spokes.iter().map(best).collect();
    if baseline.iter().any(Option::is_some) {
        shapes.push((Name::of_baseline("best baseline"), baseline));
    }
    radar::draw(&spokes.iter().map(label).collect::<Vec<_>>(), &shapes)
}

/// Each family that comes in several sizes, smallest first. Without one, all models whose names
/// state a size make up a nameless family.
fn families<'a>(models: &[&'a Model<'a>]) -> Vec<(Option<String>, Vec<&'a Model<'a>>)> {
    let mut sized: Vec<_> =
        models.iter().filter_map(|&m| Some((Size::in_name(&m.result.model)?, m))).collect();
    sized.sort_by(|a, b| a.0.parameters.total_cmp(&b.0.parameters));
    let varied = |members: Vec<&(Size, &'a Model<'a>)>| {
        let differs = members.first()?.0.parameters < members.last()?.0.parameters;
        differs.then(|| members.iter().map(|(_, model)| *model).collect::<Vec<_>>())
    };
    let named = grouped(&sized, |(size, _)| &size.family).into_iter();
    let named: Vec<_> =
        named.filter_map(|all| Some((Some(clip(&all[0].0.family, 28)), varied(all)?))).collect();
    if named.is_empty() {
        return varied(sized.iter().collect()).map(|all| (None, all)).into_iter().collect();
    }
    named
}
