name: tenon-lint
channels:
  - conda-forge
dependencies:
  - clang-tools 22.*
  - ruff
