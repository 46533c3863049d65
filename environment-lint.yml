name: tenon-lint
channels:
  - conda-forge
dependencies:
  - clang-tools 22.*
  - clang-22  # Its headers of intrinsics, which clang-tidy needs for vector code.
  - ruff
