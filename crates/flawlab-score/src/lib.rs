//! Internal to flawlab: metrics, intervals and comparisons, computed from stored answers.
