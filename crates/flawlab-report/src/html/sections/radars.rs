//! Radars across tasks, and across the sizes of a family of models.

use flawlab_core::Task;
use flawlab_score::{grouped, metric};

use crate::html::board::{Board, Model};
use crate::html::chart::radar;
use crate::html::names::{Name, Names, Size, clip};
use crate::html::view::{Figure, Part};
use crate::html::words;

/// More shapes than this cannot be told apart on one radar.
const SHAPES: usize = 5;
const FEWEST_SPOKES: usize = 3;

struct Spoke<'a> {
    board: &'a Board<'a>,
    metric: &'static str,
}

pub fn parts(boards: &[Board], names: &Names) -> Vec<Part> {
    let spokes = spokes(boards);
    let everyone = grouped(boards.iter().flat_map(|board| &board.models), |m| &m.name.full);
    let mut models: Vec<&Model> = everyone.into_iter().map(|same| same[0]).collect();
    models.retain(|model| {
        let known = scores(model, &spokes).into_iter().flatten().count();
        !model.name.style.is_null() && known >= FEWEST_SPOKES
    });
    let draw = |title: &str, caption: &str, models: &[&Model]| {
        let pages =
            models.chunks(models.len().div_ceil(models.len().div_ceil(SHAPES).max(1)).max(1));
        let is_split = pages.len() > 1;
        let figure = |(page, models): (usize, &[&Model])| {
            let title = if is_split { format!("{title}, part {}", page + 1) } else { title.into() };
            Figure::new(&title, "", caption, chart(&spokes, models, names))
        };
        pages.enumerate().map(figure).collect::<Vec<_>>()
    };
    let mut figures = Vec::new();
    if grouped(boards, |board| board.task).len() > 1 {
        figures.extend(draw("Across tasks", "Every spoke runs from 0 to 1.", &models));
    }
    for (family, members) in families(&models) {
        let title = family.map_or("Across sizes".into(), |name| format!("Across sizes: {name}"));
        figures.extend(draw(
            &title,
            "Smallest model first. Sizes are read from the names.",
            &members,
        ));
    }
    Part::figures(figures).into_iter().collect()
}

/// One for each board, or more where that would be too few to make a shape.
fn spokes<'a>(boards: &'a [Board<'a>]) -> Vec<Spoke<'a>> {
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
        };
        let known = metrics.iter().filter(|metric| board.has(metric));
        known.take(each).map(move |&metric| Spoke { board, metric })
    };
    boards.iter().flat_map(of).collect()
}

fn scores(model: &Model, spokes: &[Spoke]) -> Vec<Option<f64>> {
    let score = |spoke: &Spoke| {
        let there = spoke.board.models.iter().find(|other| other.name.full == model.name.full)?;
        there.result.metrics.value(spoke.metric)
    };
    spokes.iter().map(score).collect()
}

fn chart(spokes: &[Spoke], models: &[&Model], names: &Names) -> crate::html::chart::Svg {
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
