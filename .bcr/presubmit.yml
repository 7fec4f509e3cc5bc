bcr_test_module:
  module_path: tests/smoke
  matrix:
    platform: [ubuntu2404]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    smoke:
      name: Import, compile, check and measure a model
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: [//...]
