name: tenon
channels:
  - conda-forge
dependencies:
  - gxx 16.*
  - cmake >=4.4
  - ninja
  - ccache
  - onednn 3.13.* omp*
  - libhwy
  - libboost-headers
  - nlohmann_json
  - cli11
  - gtest
