# These scan the whole tree and take no file names, so that a changed header is analysed through the
# files that include it. Unchanged files cost almost nothing.
- id: flawlab
  name: flawlab
  description: Fails on security flaws that HEAD does not have. It builds flawlab, which needs Rust.
  entry: flawlab scan . --since HEAD
  language: python
  types_or: [c, c++, python]
  pass_filenames: false

- id: flawlab-system
  name: flawlab
  description: Fails on security flaws that HEAD does not have. It runs the flawlab on PATH.
  entry: flawlab scan . --since HEAD
  language: system
  types_or: [c, c++, python]
  pass_filenames: false
