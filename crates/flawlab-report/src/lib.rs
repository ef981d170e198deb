//! Internal to flawlab: tables, charts and the HTML page.
