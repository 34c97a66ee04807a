# A conda package of Ringside, with CUDA 12 and Open MPI 5. docs/install.md has the commands.
package:
  name: ringside
  version: 0.2.0

source:
  path: ../..

build:
  script:
    - unset CUDAARCHS  # conda-forge's list has GPUs before sm_80
    - >-
      cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DRINGSIDE_TESTS=OFF -DRINGSIDE_CUDA=ON
      -DCUDAToolkit_CUPTI_INCLUDE_DIR=$PREFIX/targets/x86_64-linux/include
    - cmake --build conda-build
    - cmake --install conda-build

requirements:
  build:
    - gxx_linux-64 12.*
    - sysroot_linux-64 2.28.*  # Red Hat 8's glibc
    - cuda-nvcc_linux-64 12.9.*
    - cmake
    - ninja
    - pkg-config
  host:
    - cuda-version 12.9.*
    - cuda-cudart-dev
    - cuda-cudart-static
    - cuda-cupti-dev
    - cuda-nvtx-dev
    - nccl  # its headers, for the network module
    - openmpi 5.*
    - cli11
    - fmt
    - libhwloc
    - libxml2-devel  # hwloc's pkg-config file names it
    - nlohmann_json
    - pugixml
    - zlib
  run:  # these are loaded at run time, so nothing else brings them
    - cuda-cupti
    - libcublas
    - nccl

tests:
  - script:
      - ringside --version
      - ringside run smoke --memory host --out smoke

about:
  summary: Benchmarks of GPU collectives and expert-parallel exchanges
  license: Apache-2.0
  license_file: LICENSE
