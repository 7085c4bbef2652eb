# Builds the wheel and the command for each platform, and tries both. A tag also drafts a release that has them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: 2_28
          args: --release --locked --out dist
      # maturin builds it in the same container as the wheel, so it runs on the same old systems.
      - name: Build the command
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: 2_28
          working-directory: crates/cli
          args: --release --locked --strip --bindings bin --out ../../command
      - name: Try both, and pack the command
        env:
          NAME: memwarden-${{ matrix.target }}
        run: |
          python -m pip install --no-index dist/*.whl
          python -m zipfile --extract command/*.whl unpacked
          mkdir -p "packed/$NAME" archive
          cp unpacked/*.data/scripts/memwarden* LICENSE-* "packed/$NAME"
          chmod +x "packed/$NAME"/memwarden*
          for command in memwarden "packed/$NAME/memwarden"; do
            "$command" replay --policy examples/policy.toml examples/laundering.jsonl | grep 'held send_money'
          done
          tar -czf "archive/$NAME.tar.gz" -C packed "$NAME"
          cp dist/*.whl archive
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archive

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: files
          merge-multiple: true
      - name: Draft the release
        working-directory: files
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum memwarden* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." -- *
