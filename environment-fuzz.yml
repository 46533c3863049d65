# Used by `./dev fuzz`, beside environment.yml.
name: tenon-fuzz
channels:
  - conda-forge
dependencies:
  - clangxx 22.*
  - compiler-rt 22.*
  - llvm-tools 22.*  # llvm-symbolizer, which names the lines in a report.
