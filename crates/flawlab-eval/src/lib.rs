//! Internal to flawlab: the runner, its predictors and its runs.
