//! Internal to flawlab: local language models.
