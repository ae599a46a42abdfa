# A tag such as v0.2.0 builds the command and the wheels, and attaches them to a draft release.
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
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      NAME: profdata-${{ matrix.target }}
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the command, and try it
        run: |
          cargo install --locked --path profdata-cli --root "$NAME" --no-track
          "$NAME/bin/profdata" render testdata/samples --flame out.svg
      - name: Pack it with its licences
        run: |
          cp README.md LICENSE-* NOTICE.md "$NAME"
          python scripts/notices.py profdata-cli > "$NAME/THIRD-PARTY.txt"
          python scripts/notices.py bindings/python >> bindings/python/NOTICE.md
          mkdir dist
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist --manifest-path bindings/python/Cargo.toml
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          python -m profdata render testdata/samples --flame out.svg
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft ./*
        env:
          GH_TOKEN: ${{ github.token }}
