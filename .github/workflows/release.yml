# Builds the addon for each platform, tests it there, and attaches one tarball with all of them to the release.
name: release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The container decides the oldest glibc that the addon loads on.
          - {platform: linux-x64, runner: ubuntu-24.04, container: 'debian:12'}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, container: 'debian:12'}
          - {platform: darwin-arm64, runner: macos-15}
          - {platform: darwin-x64, runner: macos-15-intel}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - if: runner.os == 'macOS'
        name: Install the libraries, two of them from source
        run: |
          brew install cmake ninja fmt highway jpeg-turbo libpng giflib webp nlohmann-json cli11 re2 cli11
          prefix=$(brew --prefix)
          cd "$RUNNER_TEMP"
          git clone --depth 1 https://github.com/google/farmhash
          c++ -O2 -c farmhash/src/farmhash.cc
          ar rcs "$prefix/lib/libfarmhash.a" farmhash.o
          cp farmhash/src/farmhash.h "$prefix/include"
          echo "CPATH=$prefix/include" >> "$GITHUB_ENV"
      - run: scripts/build
      - run: node --test node/test/images.test.js node/test/keras.test.js node/test/package.test.js
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: prebuilds/${{ matrix.platform }}

  pack:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: prebuilds
      # Artifacts lose their permissions.
      - run: chmod +x prebuilds/*/pentad
      - run: npm ci --ignore-scripts && npm run build:js && npm pack --ignore-scripts
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: pentad-*.tgz
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --generate-notes pentad-*.tgz
        env:
          GH_TOKEN: ${{ github.token }}
