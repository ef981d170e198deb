//! Internal to flawlab: groups, splits, leak checks and the shortcut models.
