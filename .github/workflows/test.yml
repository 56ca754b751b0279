name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: ["20.19", "lts/*"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Install the sandbox's programs, and let it make namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap socat tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Put tmux beside Node, where the tests look for it
        if: runner.os == 'macOS'
        run: |
          brew install tmux
          ln -s "$(command -v tmux)" "$(dirname "$(command -v node)")/tmux"
      - run: npm ci --include=dev --ignore-scripts --no-audit --no-fund
      - run: node scripts/first-run.mjs
      - run: npm run lint
      - run: npm run typecheck
      # The tests' harness needs a POSIX system, so on Windows the next job runs them.
      - run: npm test
        if: runner.os != 'Windows'
      - run: npm run test:long
        if: runner.os != 'Windows'

  wsl:
    runs-on: windows-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: Vampire/setup-wsl@v7
        with:
          distribution: Debian-13
          additional-packages: bsdutils bubblewrap ca-certificates curl git git-lfs nodejs npm openssh-client procps socat systemd tmux
      - name: Run the tests on WSL's own file system
        shell: wsl-bash {0}
        run: |
          git config --global --add safe.directory '*'
          git clone -q . ~/aipass-mail
          cd ~/aipass-mail
          npm test
          npm run test:long
