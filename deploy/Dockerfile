# From the repository's root: docker build --file deploy/Dockerfile --tag malote .

FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked && strip -o /malote target/release/malote

# The C library and the public root certificates, with no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /malote /usr/local/bin/malote
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
# These addresses are beyond loopback, so a control plane needs TLS or --allow-plaintext. The operator chooses.
ENV MALOTE_HTTP_ADDR=0.0.0.0:7440 \
    MALOTE_GRPC_ADDR=0.0.0.0:7441 \
    MALOTE_OPS_ADDR=0.0.0.0:7442
EXPOSE 7440 7441 7442
ENTRYPOINT ["malote"]
CMD ["--help"]
