//! Internal to flawlab: child processes under limits.
