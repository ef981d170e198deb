//! Internal to flawlab: reading and writing data sets.
