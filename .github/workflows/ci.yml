name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: clippy, rustfmt
      - run: .ci/run

  # The job above has Linux on x86-64. Tests that need what a system lacks skip there, with their reason.
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: dtolnay/rust-toolchain@stable
      - run: python scripts/test.py

  oldest-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.94
      - run: cargo check --workspace --all-targets --locked

  # Installing from the sdist checks it, and gives the command that fetches and verifies the vocabularies.
  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@stable
      - run: |
          pip install build
          python -m build --sdist
          pip install dist/*.tar.gz
          tokenwerk fetch --to vocabularies
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: vocabularies
          path: vocabularies/*.tiktoken
          if-no-files-found: error

  wheel:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
        python: ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
        exclude:
          - os: windows-11-arm # CPython supports it from 3.11
            python: "3.10"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: vocabularies
          path: python/tokenwerk/vocab
      - uses: PyO3/maturin-action@v1
        with:
          # On Linux the build runs in a container, which has each interpreter under its versioned name.
          args: --release --locked --out dist --interpreter python${{ runner.os == 'Linux' && matrix.python || '' }}
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Check that the wheel works offline
        env:
          TOKENWERK_OFFLINE: "1"
          TIKTOKEN_CACHE_DIR: ""
        run: |
          pip install dist/*.whl
          python - <<'PYTHON'
          import sys, sysconfig, tokenwerk

          text = "Die Lieferverzögerung 2026 🦊"
          for name in tokenwerk.list_encoding_names():
              encoding = tokenwerk.get_encoding(name)
              assert encoding.decode(encoding.encode(text)) == text
          assert tokenwerk.get_encoding("o200k_base").count("Lieferverzögerung") == 6
          if sysconfig.get_config_var("Py_GIL_DISABLED"):
              assert not sys._is_gil_enabled(), "importing tokenwerk turned the GIL on"
          PYTHON
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}-${{ matrix.python }}
          path: dist
