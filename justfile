# List the tasks
default:
    @just --list --unsorted

# Run everything in one process; `just dev --demo` shows events arrive
dev *flags:
    cargo run -- dev {{ flags }}

# Run the tests, or those whose name contains a word
test *filter:
    cargo test {{ filter }}

# Format the Rust and the protos
fmt:
    cargo fmt --all
    buf format --write proto

# Check formatting, and run the linters
lint:
    cargo fmt --all --check
    cargo clippy --all-targets --locked -- --deny warnings
    buf format --diff --exit-code proto
    buf lint proto
    shellcheck .ci/run .ci/install deploy/check

# Check the Helm chart, the Compose file, the alert rules and the dashboard
check-deploy:
    deploy/check
