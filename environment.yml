name: tenon
channels:
  - conda-forge
dependencies:
  - gxx 15.*
  - cmake
  - ninja
  - ccache
  - onednn 3.13.* omp*
  - libhwy
  - libboost-headers
  - nlohmann_json
  - cli11
  - gtest
