//! Internal to flawlab: C and C++ source text.
