name: tenon-graphviz
channels:
  - conda-forge
dependencies:
  - graphviz
