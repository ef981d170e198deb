//! What can be said of one mark without knowing its task.

/// Says how good one answer is. A task fills in what applies to it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Grade<'a> {
    /// Whether the answer is right, in a task where each answer is either right or wrong.
    pub is_right: Option<bool>,
    /// The answer's partial credit, from 0 to 1.
    pub credit: Option<f64>,
    /// The class that was predicted, in a task that has classes.
    pub class: Option<&'a str>,
}

/// Stands for one answer in the page's list of samples. Two models disagree on a sample if these
/// differ.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShownAnswer {
    /// One or two characters.
    pub sign: String,
    /// The answer in words that fit after the model's name, such as "says safe, which is wrong".
    pub words: String,
}

impl ShownAnswer {
    pub fn new(sign: impl Into<String>, words: impl Into<String>) -> Self {
        Self { sign: sign.into(), words: words.into() }
    }

    /// Shows an answer by its class, and by whether it is right or else by its credit.
    pub fn of(grade: Grade<'_>) -> Self {
        let says = match grade.class {
            Some(class) => format!("says {class}"),
            None => "gives an answer".to_owned(),
        };
        match (grade.is_right, grade.credit) {
            (Some(true), _) => Self::new("✓", format!("{says}, which is right")),
            (Some(false), _) => Self::new("✗", format!("{says}, which is wrong")),
            (None, Some(credit)) => {
                Self::new(format!(".{}", ((10.0 * credit) as u32).min(9)), says)
            }
            (None, None) => Self::new("•", says),
        }
    }

    /// As [`Self::of`], with the first letter of the class as the sign.
    pub fn by_initial(grade: Grade<'_>) -> Self {
        let initial = grade.class.unwrap_or_default().chars().take(1);
        Self { sign: initial.flat_map(char::to_uppercase).collect(), ..Self::of(grade) }
    }
}
