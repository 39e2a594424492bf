name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: cargo build --release --locked --bin heimdall
      - name: Pack the binary with its manual page and completions
        run: |
          mkdir heimdall && cp target/release/heimdall LICENSE README.md heimdall
          heimdall/heimdall man > heimdall/heimdall.1
          for shell in bash zsh fish; do heimdall/heimdall completions "$shell" > "heimdall/heimdall.$shell"; done
          tar -czf heimdall-${{ matrix.target }}.tar.gz heimdall
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: heimdall-*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum heimdall-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft heimdall-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
