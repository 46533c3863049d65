# Used together with environment.yml, by `./dev python`.
name: tenon-python
channels:
  - conda-forge
dependencies:
  - python
  - pip
  - nanobind
  - scikit-build-core
  - numpy
  - pytorch-cpu 2.14.*
  - transformers
  - pytest
  - mypy
  - pip:
      - expecttest  # PyTorch's own op samples import it.
