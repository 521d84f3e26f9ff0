#!/usr/bin/env bash
# Runs the core's tests for 64-bit Arm on another kind of Linux machine, under emulation. Arguments go to `cargo test`.
#
# It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and a Rust that knows the target.
# If the one on the path does not, micromamba fetches the oldest Rust that the project supports into target/.
set -euo pipefail
cd "$(dirname "$0")/.."
target=aarch64-unknown-linux-gnu

for program in qemu-aarch64 aarch64-linux-gnu-gcc; do
    if ! command -v $program >/dev/null; then
        echo "$program is missing. Run: apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross" >&2
        exit 2
    fi
done

if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    rust=$PWD/target/rust-$version
    if [ ! -d "$rust" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "Rust lacks the target. Run \`rustup target add $target\`, or install micromamba." >&2
            exit 2
        fi
        micromamba create --quiet --yes --prefix "$rust" --channel conda-forge "rust=$version" "rust-std-$target=$version"
    fi
    PATH=$rust/bin:$PATH
fi

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
export CC_aarch64_unknown_linux_gnu=aarch64-linux-gnu-gcc
cargo --version
cargo test --package tokenwerk --target $target --target-dir target/arm "$@"
