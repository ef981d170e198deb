//! Internal to flawlab: vectorised CPU kernels.
