//! Radars across tasks, and across the sizes of a family of models.

use flawlab_score::grouped;
use flawlab_tasks::scoring::Metric;

use crate::html::chart::{Svg, in_even_parts, radar};
use crate::html::leaderboard::{Leaderboard, Model};
use crate::html::names::{Name, Names, Size};
use crate::html::view::{Figure, Part};
use crate::short_names::{clip, without_remark};

/// More shapes than this cannot be told apart on one radar.
const MOST_SHAPES: usize = 5;
const FEWEST_SPOKES: usize = 3;
/// With more leaderboards than this, each data set gets radars of its own.
const MOST_SPOKES: usize = 8;

struct Spoke<'a> {
    board: &'a Leaderboard<'a>,
    metric: &'static Metric,
}

pub fn parts(boards: &[Leaderboard], names: &Names) -> Vec<Part> {
    let together = grouped(boards, |board| (boards.len() > MOST_SPOKES).then_some(board.data_hash));
    Vec::from_iter(Part::figures(together.iter().flat_map(|boards| figures(boards, names))))
}

fn figures(boards: &[&Leaderboard], names: &Names) -> Vec<Figure> {
    let spokes = spokes(boards);
    let everyone = grouped(boards.iter().flat_map(|board| &board.models), |model| &model.name.full);
    let mut models: Vec<&Model> = everyone.into_iter().map(|same| same[0]).collect();
    models.retain(|model| {
        let known = scores(model, &spokes).into_iter().flatten().count();
        !model.name.style.is_null() && known >= FEWEST_SPOKES
    });
    let draw = |title: &str, caption: &str, models: &[&Model]| {
        let pages = in_even_parts(models, MOST_SHAPES);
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
        figures.extend(draw("Across tasks", "Every spoke runs from 0 to 1. A shape has no marker on a spoke that its model has no score on.", &models));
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

/// Gives each leaderboard one spoke, or more where that would be too few to make a shape.
fn spokes<'a>(boards: &[&'a Leaderboard<'a>]) -> Vec<Spoke<'a>> {
    let each = match boards.len() {
        0 | 1 => 5,
        2 => 2,
        _ => 1,
    };
    let of = |board: &'a Leaderboard<'a>| {
        let known = board.descriptor.radar.iter().filter(|metric| board.has(metric));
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
        let (task, metric) = (board.descriptor.title, metric.label);
        if names.has_many_data_sets() {
            [format!("{task} {metric}"), clip(without_remark(&board.data), 24)]
        } else {
            [task.to_owned(), metric.to_owned()]
        }
    };
    let mut shapes: Vec<_> =
        models.iter().map(|model| (model.name.clone(), scores(model, spokes))).collect();
    let best = |spoke: &Spoke| spoke.board.strongest_baseline(spoke.metric).map(|(_, score)| score);
    let baseline: Vec<_> = spokes.iter().map(best).collect();
    if baseline.iter().any(Option::is_some) {
        shapes.push((Name::of_baseline("best baseline"), baseline));
    }
    radar::draw(&spokes.iter().map(label).collect::<Vec<_>>(), &shapes, spokes[0].board.medium)
}

/// Holds a model whose name states its size.
struct SizedModel<'a> {
    size: Size,
    model: &'a Model<'a>,
}

/// Finds each family that comes in several sizes, with its smallest model first. Without one, all
/// models whose names state a size make up a nameless family.
fn families<'a>(models: &[&'a Model<'a>]) -> Vec<(Option<String>, Vec<&'a Model<'a>>)> {
    let mut sized: Vec<_> = models
        .iter()
        .filter_map(|&model| Some(SizedModel { size: Size::in_name(&model.result.model)?, model }))
        .collect();
    sized.sort_by(|a, b| a.size.parameters.total_cmp(&b.size.parameters));
    let if_sizes_differ = |members: Vec<&SizedModel<'a>>| {
        let differ = members.first()?.size.parameters < members.last()?.size.parameters;
        differ.then(|| members.iter().map(|member| member.model).collect::<Vec<_>>())
    };
    let mut families = Vec::new();
    for members in grouped(&sized, |member| &member.size.family) {
        let name = clip(&members[0].size.family, 28);
        families.extend(if_sizes_differ(members).map(|models| (Some(name), models)));
    }
    if families.is_empty() {
        families.extend(if_sizes_differ(sized.iter().collect()).map(|models| (None, models)));
    }
    families
}
